"""The `evaluate` stage: predictions for validation and test, and all that is said of them."""

import logging
from pathlib import Path
from typing import Any

import polars as pl

from emodsc.core.files import write_json
from emodsc.core.hashing import digest
from emodsc.core.parquet import write_frame
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import MARKS
from emodsc.dataset.settings import ORIGINAL
from emodsc.evaluation import details
from emodsc.evaluation.scores import class_scores, rounded, split_scores
from emodsc.inference.device import choose_device
from emodsc.models.saved import SavedModel
from emodsc.pipeline.workspace import Workspace
from emodsc.store.index import Index
from emodsc.training.experiment import Experiment
from emodsc.training.predictions import predict_rows
from emodsc.training.rows import Rows

log = logging.getLogger(__name__)

VERSION = 1
_SPLITS = ["test", "validation"]


def evaluate_experiment(workspace: Workspace, name: str, experiment: Experiment) -> None:
    dataset = Dataset.read(workspace.dataset(experiment.dataset)).as_scored()
    folder = workspace.report(name)
    saved, index = SavedModel.read(workspace.model(name)), Index.read(workspace.index(name))
    rows = Rows(workspace, dataset, index, _SPLITS, augmented="test")
    every_view = predict_rows(
        workspace.model(name), saved, rows, choose_device(experiment.train.device)
    )
    predictions = every_view if dataset.split_by == "view" else every_view.filter(view=ORIGINAL)
    write_frame(folder / "predictions.parquet", predictions, VERSION, classes=saved.classes)
    metrics: dict[str, Any] = {
        "version": VERSION,
        "protocol": dataset.protocol,
        "corpora": ", ".join(dataset.corpora),
        "corpora_in": dataset.corpora_in,
        "test_set": fingerprint(dataset),
    }
    curve = details.mean_curve(saved.runs)
    for split in _SPLITS:
        # DVC needs the files of an empty split too.
        _write_plots(folder / split, own := predictions.filter(split=split))
        if own.height:
            metrics[split] = split_scores(own, saved.classes)
    tested = predictions.filter(split="test")
    groups = details.breakdowns(tested, every_view.filter(split="test"), dataset)
    write_json(folder / "test/groups.json", groups)
    write_json(folder / "train/curve.json", curve)
    write_json(
        folder / "validation/curve.json", [each for each in curve if "validation_uar" in each]
    )
    write_json(folder / "metrics.json", metrics)
    summary = {
        "metrics": metrics,
        "groups": groups,
        "curve": curve,
        **details.for_page(tested, saved),
    }
    write_json(workspace.result(name), {"version": VERSION, **summary}, indent=None)
    uar = metrics["test"]["uar"]
    log.info("%s: test UAR %.3f on %s; %s", name, uar, metrics["corpora"], dataset.protocol)


def fingerprint(dataset: Dataset) -> str:
    """Equal for data sets that test the same takes, with the same labels and speakers."""
    clips, marks = dataset.folds.clips, dataset.folds.marks
    columns = [each for each in ("take", "label", "speaker", "view") if each in clips]
    tested = clips[(marks == MARKS["test"]).nonzero()[1], columns]
    # The letter keeps YAML and spreadsheets from reading it as a number.
    return "t" + digest(tested.sort(columns).rows())[:11]


def _write_plots(folder: Path, predictions: pl.DataFrame) -> None:
    classes = class_scores(predictions) if predictions.height else []
    write_json(folder / "classes.json", [rounded(each) for each in classes])
    # With speaker and seed, so that Git alone holds what `emodsc compare` needs.
    pairs = predictions.select("speaker", "seed", "predicted", actual="label").sort(pl.all())
    write_json(folder / "confusion.json", pairs.to_dicts(), indent=None)
