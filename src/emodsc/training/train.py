"""The `train` stage: one network for each fold and seed of an experiment."""

import logging
from itertools import product

from emodsc.config.experiment import Experiment
from emodsc.progress import Progress
from emodsc.training.checkpoint import clear_checkpoints
from emodsc.training.runs import Runs, describe
from emodsc.training.saved import SavedModel, write_weights
from emodsc.training.tuned import read_tuned
from emodsc.workspace import Workspace

log = logging.getLogger(__name__)


def train_experiment(workspace: Workspace, name: str, experiment: Experiment) -> None:
    runs = Runs(workspace, name, experiment)
    by_fold = read_tuned(workspace.tuned(name), experiment, runs.folds)
    seeds, finished = experiment.train.seeds, []
    progress = Progress(name, len(seeds) * sum(each.train.epochs for each in by_fold.values()))
    for (fold, chosen), seed in product(by_fold.items(), seeds):
        size = runs.rows.table(fold, "train").height
        log.info("%s: fold %d, seed %d, %s rows on %s", name, fold, seed, f"{size:,}", runs.device)
        fitted = runs.fit(chosen, fold, seed, progress)
        kept, file = fitted.best(chosen.train.monitor), f"fold{fold}-seed{seed}.safetensors"
        log.info("%s: kept %s", name, describe(kept))
        write_weights(workspace.model(name) / file, fitted.weights)
        shapes = [each.shape for each in runs.inputs(chosen.model.fixed_frames)]
        run = {
            "fold": fold,
            "seed": seed,
            "weights": file,
            "epoch": kept["epoch"],
            "shapes": shapes,
        }
        finished.append({**run, **chosen.describe(), "history": fitted.history})
    SavedModel(
        classes=runs.dataset.classes,
        inputs=[{"trim": each.trim, "feature": each.feature} for each in runs.index.inputs],
        corpora=runs.dataset.corpora,
        protocol=runs.dataset.protocol,
        runs=finished,
    ).write(workspace.model(name))
    clear_checkpoints(runs.checkpoints)
