"""The task of a data set, a saved model or a stored result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from emodsc.tasks.base import Task
from emodsc.tasks.classes import Classes
from emodsc.tasks.scale_reports import PREDICTED
from emodsc.tasks.scales import Scales

if TYPE_CHECKING:
    import polars as pl


def task_of(classes: Sequence[Any], targets: Sequence[str]) -> Task:
    return Scales(tuple(targets)) if targets else Classes(tuple(map(str, classes)))


def from_pairs(pairs: pl.DataFrame) -> tuple[Task, pl.DataFrame]:
    """Return the task and the predictions that `Task.pairs` made this table of."""
    targets = [name for name in pairs.columns if PREDICTED + name in pairs]
    classes = sorted({*pairs["actual"], *pairs["predicted"]})
    return task_of(classes, targets), pairs.rename({"actual": "label"})
