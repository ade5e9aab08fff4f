"""The `evaluate` stage: predictions for validation and test, and their scores."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from emodsc.config.experiment import Experiment
from emodsc.dataset.dataset import Dataset
from emodsc.evaluation.scores import class_scores, overall_scores, rounded
from emodsc.files import write_json
from emodsc.parquet import write_frame
from emodsc.registry import MODELS
from emodsc.store.index import Index
from emodsc.training.device import choose_device
from emodsc.training.loop import predict
from emodsc.training.rows import Rows
from emodsc.training.saved import SavedModel
from emodsc.workspace import Workspace

log = logging.getLogger(__name__)

VERSION = 1
_SPLITS = ["test", "validation"]
_COLUMNS = ("clip_id", "view", "corpus", "speaker", "fold", "split", "label")


def evaluate_experiment(workspace: Workspace, name: str, experiment: Experiment) -> None:
    dataset = Dataset.read(workspace.dataset(experiment.dataset))
    saved = SavedModel.read(workspace.model(name))
    rows = Rows(workspace, dataset, Index.read(workspace.index(name)), _SPLITS)
    predictions = pl.concat(_predict(workspace.model(name), saved, rows, experiment.train.device))
    folder = workspace.report(name)
    write_frame(folder / "predictions.parquet", predictions, VERSION, classes=saved.classes)
    metrics: dict[str, Any] = {
        "version": VERSION,
        "protocol": dataset.protocol,
        "corpora": ", ".join(dataset.corpora),
        "corpora_in": dataset.corpora_in,
    }
    for split in _SPLITS:
        if scores := _report(folder / split, predictions.filter(split=split), saved.classes):
            metrics[split] = scores
    write_json(folder / "metrics.json", metrics)
    log.info(
        "%s: test UAR %.3f on %s; %s",
        *(name, metrics["test"]["uar"], metrics["corpora"], metrics["protocol"]),
    )


def _predict(folder: Path, saved: SavedModel, rows: Rows, wanted: str) -> Iterator[pl.DataFrame]:
    device = choose_device(wanted)
    for run in saved.runs:
        network = saved.network(folder, run).to(device)
        inputs = rows.inputs(MODELS.create(run["model"]).fixed_frames, device)
        for split in _SPLITS:
            if len(examples := rows.examples(inputs, run["fold"], split)):
                logits = predict(network, examples, run["train"]["batch_size"], device)
                chances = logits.softmax(dim=1).numpy()
                yield rows.table(run["fold"], split).select(
                    *_COLUMNS,
                    seed=pl.lit(run["seed"], pl.Int64),
                    predicted=pl.Series(saved.classes).gather(chances.argmax(axis=1)),
                    probabilities=pl.Series(chances),
                )


def _report(folder: Path, predictions: pl.DataFrame, trained: list[str]) -> dict[str, Any]:
    """Write a split's plots and return its scores. DVC needs the files of an empty split too."""
    classes = class_scores(predictions) if predictions.height else []
    write_json(folder / "classes.json", [rounded(each) for each in classes])
    pairs = predictions.select("predicted", actual="label").sort("actual", "predicted")
    write_json(folder / "confusion.json", pairs.to_dicts(), indent=None)
    if not classes:
        return {}
    scores: dict[str, Any] = {
        **rounded(overall_scores(classes)),
        "clips": sum(each["clips"] for each in classes),
        "speakers": predictions["speaker"].drop_nulls().n_unique(),
    }
    if len(classes) < len(trained):
        scores["scored_classes"] = ", ".join(each["class"] for each in classes)
    return scores
