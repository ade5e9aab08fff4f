"""The `tune` stage's result: the settings chosen for each fold."""

from pathlib import Path
from typing import Any

from emodsc.core.errors import require_version
from emodsc.core.files import read_json, write_json
from emodsc.training.experiment import Experiment

VERSION = 1


def write_tuned(path: Path, folds: dict[int, dict[str, Any]]) -> None:
    write_json(path, {"version": VERSION, "folds": folds})


def read_tuned(path: Path, experiment: Experiment, folds: list[int]) -> dict[int, Experiment]:
    if not experiment.tune:
        return dict.fromkeys(folds, experiment)
    tuned = read_json(path)
    require_version(path, tuned.get("version"), VERSION)
    return {fold: experiment.with_values(tuned["folds"][str(fold)]["best"]) for fold in folds}
