"""The final fit, on all clips. Nothing is held out, so it takes over what the folds have chosen."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median, median_high, mode
from typing import TYPE_CHECKING

import numpy as np

from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import MARKS, Folds
from emodsc.models.saved import Run
from emodsc.training.settings import Experiment

if TYPE_CHECKING:
    from emodsc.inference.rows import Rows

_EVEN = 1.1


def as_one_fold(dataset: Dataset) -> Dataset:
    marks = np.full((1, dataset.folds.clips.height), MARKS["train"], np.uint8)
    return replace(dataset, folds=Folds(dataset.folds.clips, marks))


def all_in_training(rows: "Rows") -> Dataset:
    """The test clips are not balanced, so weights stand in for any balancing of the folds."""
    dataset, task = rows.dataset, rows.task
    was_even = bool(task.weights(task.encode(rows.table(0, "train"))).max() < _EVEN)
    return replace(as_one_fold(dataset), class_weights=dataset.class_weights or was_even)


def final_settings(by_fold: Sequence[Experiment], runs: Sequence[Run]) -> Experiment:
    """Take the values that most folds' searches chose, and the median of the epochs kept."""
    described = [each.describe() for each in by_fold]
    chosen = by_fold[mode(map(described.index, described))]
    if chosen.model.fitted_by == "solving":
        return chosen
    return chosen.with_values({"epochs": median_high(run.epoch for run in runs), "patience": None})


def calibrated(final: Run, experiment: Experiment, runs: Sequence[Run]) -> Run:
    """A solved model finds its temperature on inner folds. A network has only the folds'."""
    if experiment.model.fitted_by == "solving":
        return final
    return replace(final, temperature=median(run.temperature for run in runs))
