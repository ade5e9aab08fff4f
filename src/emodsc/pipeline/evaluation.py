"""The `evaluate` stage: predictions for validation and test, and the files that report them."""

import logging
from contextlib import suppress
from typing import Any

import polars as pl

from emodsc.core.code_digest import code_digest
from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, require_output, write_json
from emodsc.core.hashing import digest
from emodsc.core.parquet import read_frame, write_frame
from emodsc.dataset.dataset import Dataset
from emodsc.evaluation import score as scoring
from emodsc.evaluation.raters import rater_scores
from emodsc.inference.device import choose_device
from emodsc.models.saved import SavedModel
from emodsc.pipeline.finished_runs import run_folder
from emodsc.pipeline.plot_files import write_plot
from emodsc.pipeline.workspace import Workspace
from emodsc.store.index import Index
from emodsc.training.settings import Experiment, adapted_protocol

log = logging.getLogger(__name__)

VERSION, PAGE_VERSION = 1, 2
_SPLITS = ["test", "validation"]


def held_out_predictions(workspace: Workspace, name: str, experiment: Experiment) -> pl.DataFrame:
    """Return those of every view. `train` makes them for the card, and the store keeps them."""
    folder = workspace.model(name)
    saved, dataset = SavedModel.read(folder), workspace.dataset(experiment.dataset)
    files = [dataset, workspace.index(name), folder / "model.json"]
    files += [folder / file for run in (*saved.runs, *saved.standardised) for file in run.files]
    code = code_digest(held_out_predictions, *experiment.model.code)
    # No device: as with a feature's rows, it may change only the last digits.
    key = digest([file_digest(require_output(file)) for file in files], code, experiment.adapt)
    with suppress(EmodscError):
        return read_frame(run_folder(key) / "predictions.parquet", VERSION)[0]
    from emodsc.inference.predict import predict_rows
    from emodsc.inference.rows import Rows

    index = Index.read(workspace.index(name))
    rows = Rows.of(Dataset.read(dataset).as_scored(), index, workspace.root, _SPLITS)
    device = choose_device(experiment.train.device)
    predictions = predict_rows(
        folder, saved.runs, rows, device, experiment.adapt, saved.standardised
    )
    write_frame(run_folder(key) / "predictions.parquet", predictions, VERSION)
    return predictions


def evaluate_experiment(workspace: Workspace, name: str, experiment: Experiment) -> None:
    dataset = Dataset.read(workspace.dataset(experiment.dataset)).as_scored()
    folder, saved = workspace.report(name), SavedModel.read(workspace.model(name))
    task, every_view = saved.task, held_out_predictions(workspace, name, experiment)
    predictions = scoring.headline_rows(dataset, every_view)
    kept = scoring.clip_rows(dataset, every_view)
    write_frame(folder / "predictions.parquet", kept, VERSION, classes=saved.classes)
    metrics: dict[str, Any] = {
        "version": VERSION,
        "protocol": dataset.protocol,
        "corpora": ", ".join(dataset.corpora),
        "corpora_in": dataset.corpora_in,
        "test_set": scoring.test_set_id(dataset),
    }
    for split in _SPLITS:
        # DVC needs the files of an empty split too.
        own = predictions.filter(split=split)
        outputs = [*map(scoring.rounded, task.by_output(own))]
        write_plot(folder / split / "classes.json", outputs, name=task.bar[0], score=task.bar[1])
        # With speaker and seed, so that Git alone holds what `emodsc compare` needs.
        pairs = task.pairs(own).sort(pl.all())
        write_plot(folder / split / "confusion.json", pairs.to_dicts(), indent=None)
        if own.height:
            metrics[split] = scoring.score(task, own)
    if (adapted := scoring.adapted_rows(predictions.filter(split="test"))) is not None:
        protocol = adapted_protocol(dataset.protocol, experiment.adapt)
        metrics["adapted"] = {"protocol": protocol, **scoring.score(task, adapted)}
    if raters := rater_scores(task, dataset.folds.clips, predictions.filter(split="test")):
        metrics["raters"] = raters
    if dataset.corrections:
        metrics["corrected_clips"] = len(dataset.corrections)
    groups, curve = scoring.breakdowns(task, dataset, every_view), _mean_curve(saved)
    write_plot(folder / "test/groups.json", groups, score=task.headline)
    write_plot(folder / "train/curve.json", curve)
    validated = [each for each in curve if "validation_loss" in each]
    write_plot(folder / "validation/curve.json", validated, score=f"validation_{task.headline}")
    write_json(folder / "metrics.json", metrics)
    tested = predictions.filter(split="test")
    for_page = {
        "version": PAGE_VERSION,
        "metrics": metrics,
        "groups": groups,
        "curve": curve,
        "model": saved.runs[0].model["model"],
        "parameters": saved.runs[0].parameters,
        "classes": saved.classes,
        "targets": saved.targets,
        **task.plotted(tested),
        "mistakes": scoring.worst_mistakes(task, tested).rows(),
    }
    write_json(workspace.result(name), for_page, indent=None)
    headline = f"{task.headline.upper()} {metrics['test'][task.headline]:.3f}"
    log.info("%s: test %s on %s; %s", name, headline, metrics["corpora"], dataset.protocol)
    if "adapted" in metrics:
        log.info("%s: %.3f on %s", name, metrics["adapted"][task.headline], protocol)


def _mean_curve(saved: SavedModel) -> list[dict[str, Any]]:
    """Each epoch's mean over the runs that reached it. A solved model's one step is no curve."""
    if all(len(run.history) < 2 for run in saved.runs):
        return []
    history = [epoch for run in saved.runs for epoch in run.history]
    epochs = pl.DataFrame(history, infer_schema_length=None).group_by("epoch")
    return epochs.agg(pl.all().sort().mean().round(6)).sort("epoch").to_dicts()
