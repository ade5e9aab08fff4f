"""Predictions and their summaries as tables and as JSON."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from emodsc.inference.prediction import Prediction, Summary
from emodsc.tasks.base import Task

Answered = Sequence[Prediction] | Sequence[Summary]


def as_json(rows: Answered) -> str:
    return json.dumps(list(map(asdict, rows)), indent=2)


def as_table(
    rows: Answered, task: Task, outputs: Sequence[Any], voices: Sequence[str]
) -> tuple[list[str], list[list[Any]]]:
    """Return the header and the cells. `voices` are those of `channel` and `speaker` to show."""
    if all(isinstance(row, Summary) for row in rows):
        before = [*voices, "utterances", "seconds", *task.verdicts]
    else:
        before = ["start", "end", *voices, *task.verdicts, *["confidence"] * bool(task.verdicts)]
    after = [*["adapted"] * bool(voices), "error"]
    cells = [
        [shown_path(row.path), *(getattr(row, each) for each in before)]
        + [
            *map(row.values.get, outputs),
            *["yes" if row.adapted else "no"] * bool(voices),
            row.error,
        ]
        for row in rows
    ]
    return ["path", *before, *map(str, outputs), *after], cells


def shown_path(path: str | None) -> str:
    return os.fsencode(path or "").decode(errors="backslashreplace")


def voice_name(channel: int | None, speaker: object) -> str:
    """Empty for a mix of unknown speakers."""
    names = (speaker, None if channel is None else f"channel {channel}")
    return ", ".join(shown_path(str(each)) for each in names if each is not None)
