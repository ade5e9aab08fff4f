"""The `train` stage: one network for each fold and seed of an experiment."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import product
from pathlib import Path

import polars as pl

from emodsc.core.code_digest import code_digest
from emodsc.core.hashing import digest
from emodsc.core.progress import Progress
from emodsc.corpora.base import Corpus, harmonise, spelling
from emodsc.dataset.catalog import read_catalog
from emodsc.dataset.dataset import Dataset
from emodsc.evaluation.groups import group_scores
from emodsc.inference.self_check import self_check
from emodsc.models.card import write_model_card
from emodsc.models.saved import SavedModel, mark, write_weights
from emodsc.pipeline.workspace import Workspace
from emodsc.store.finished_runs import Run, keep_run, reuse_run
from emodsc.training.checkpoint import clear_checkpoints
from emodsc.training.experiment import Experiment
from emodsc.training.predictions import predict_rows
from emodsc.training.rows import Rows
from emodsc.training.runs import Runs, describe
from emodsc.training.tuned import read_tuned

log = logging.getLogger(__name__)


def train_experiment(
    workspace: Workspace, name: str, experiment: Experiment, corpora: Sequence[Corpus] = ()
) -> None:
    runs = Runs(workspace, name, experiment)
    by_fold = read_tuned(workspace.tuned(name), experiment, runs.folds)
    folder, seeds, finished = workspace.model(name), experiment.train.seeds, []
    progress = Progress(name, len(seeds) * sum(each.train.epochs for each in by_fold.values()))
    for (fold, chosen), seed in product(by_fold.items(), seeds):
        key = digest(runs.run_key(chosen, fold, seed), code_digest(_train_run))
        if run := reuse_run(key, folder):
            log.info("%s: fold %d, seed %d is taken from the store", name, fold, seed)
            progress.total -= chosen.train.epochs
        else:
            run = keep_run(key, _train_run(runs, folder, chosen, fold, seed, progress), folder)
        finished.append(run | chosen.describe())
    dataset = runs.dataset
    used = dataset.folds.clips.filter(dataset.folds.ever_in("train", "validation"))
    saved = SavedModel(
        classes=dataset.classes,
        inputs=[{"trim": each.trim, "feature": each.feature} for each in runs.index.inputs],
        corpora=dataset.corpora,
        credits={each.name: (each.licence, each.citation) for each in corpora},
        protocol=dataset.protocol,
        labels=_portable_labels(dataset),
        heard=sorted(
            {mark(each) for column in ("speaker", "take") for each in used[column] if each}
        ),
        runs=finished,
        sample_rate=_highest_rate(workspace, used["clip_id"]),
        written_by=version("emodsc"),
    )
    saved = replace(saved, check=self_check(saved, saved.network(folder, saved.runs[0])))
    saved.write(folder)
    # Test rows are first read here, with all weights saved, and only for the card.
    rows = Rows(workspace, dataset.as_scored(), runs.index, ["test", "validation"])
    write_model_card(
        folder, saved, group_scores(predict_rows(folder, saved, rows, runs.device), "split")
    )
    clear_checkpoints(runs.checkpoints)


def _highest_rate(workspace: Workspace, clip_ids: pl.Series) -> int:
    clips = read_catalog(workspace.catalog).filter(pl.col("clip_id").is_in(clip_ids.implode()))
    return int(max(clips["sample_rate"]))


def _train_run(
    runs: Runs, folder: Path, chosen: Experiment, fold: int, seed: int, progress: Progress
) -> Run:
    """Write one run's weights to `folder`, and return its entry in model.json."""
    name = folder.name
    size = runs.rows.table(fold, "train").height
    log.info("%s: fold %d, seed %d, %s rows on %s", name, fold, seed, f"{size:,}", runs.device)
    fitted = runs.fit(chosen, fold, seed, progress)
    kept, file = fitted.best(chosen.train.monitor), f"fold{fold}-seed{seed}.safetensors"
    if fitted.chosen:
        log.info("%s: UAR %.3f on the inner folds", name, fitted.chosen["inner_uar"])
    else:
        log.info("%s: kept %s", name, describe(kept))
    write_weights(folder / file, fitted.weights)
    shapes = [each.shape for each in runs.rows.inputs(chosen.model.fixed_frames, runs.device)]
    run = {
        "fold": fold,
        "seed": seed,
        "weights": file,
        "epoch": kept["epoch"],
        "shapes": shapes,
    }
    run |= {"parameters": fitted.parameters, "temperature": fitted.temperature}
    run |= {"device": fitted.device, "precision": fitted.precision}
    if fitted.chosen:
        run["chosen"] = fitted.chosen
    if fitted.validation_weights:
        run["validation_weights"] = file = f"validation-{file}"
        write_weights(folder / file, fitted.validation_weights)
    return {**run, **chosen.describe(), "history": fitted.history}


def _portable_labels(dataset: Dataset) -> dict[str, str]:
    """A label's own spelling outranks the emotion that it counts as: `neutral` outranks `calm`."""
    pairs = [pair for each in dataset.label_map.values() for pair in each.items()]
    pairs = [(own, label) for own, label in pairs if label in dataset.classes]
    by_emotion = {harmonise(own) or own: label for own, label in pairs}
    return by_emotion | {spelling(own): label for own, label in pairs}
