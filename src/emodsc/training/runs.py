"""Training one network on one fold, for the `train` and the `tune` stage alike."""

from pathlib import Path
from typing import Any

import torch

from emodsc.core.code_digest import code_digest
from emodsc.core.files import file_digest
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest
from emodsc.core.progress import Progress
from emodsc.dataset.audit import audit
from emodsc.dataset.dataset import Dataset
from emodsc.inference.device import choose_device, choose_precision
from emodsc.models.base import SolvedModel
from emodsc.pipeline.workspace import Workspace
from emodsc.store.index import Index
from emodsc.training.checkpoint import Checkpoint
from emodsc.training.experiment import Experiment
from emodsc.training.loop import Epoch, Fitted, Trainer, inverse_frequencies, predict
from emodsc.training.rows import Rows
from emodsc.training.solve import solve_fold
from emodsc.training.temperature import fit_temperature


class Runs:
    """An experiment's training and validation rows. It never loads test rows."""

    def __init__(self, workspace: Workspace, name: str, experiment: Experiment) -> None:
        self.device = choose_device(experiment.train.device)
        self.dataset = Dataset.read(workspace.dataset(experiment.dataset))
        audit(experiment.dataset, self.dataset.folds, self.dataset.split_by)
        self.index = Index.read(workspace.index(name))
        self.folds = list(range(len(self.dataset.folds)))
        self.rows = Rows(workspace, self.dataset, self.index, ["train", "validation"])
        # A shard's name ends in its checksum, so these are the values, however they were made.
        inputs = [
            (each.padding, {v: [Path(p).name for p in paths] for v, paths in each.shards.items()})
            for each in self.index.inputs
        ]
        self.key = digest(
            file_digest(workspace.dataset(experiment.dataset)),
            inputs,
            self.index.views,
            code_digest(Runs, type(experiment.model)),
            self._settings(experiment),
        )
        """Hashes what all runs depend on. The list of seeds is no part of it."""
        self.checkpoints = store_folder() / "checkpoints" / self.key

    def run_key(self, experiment: Experiment, fold: int, seed: int) -> str:
        """Hash all that one run depends on. `experiment` may have values from tuning."""
        return digest(self.key, self._settings(experiment), fold, seed)

    def _settings(self, experiment: Experiment) -> dict[str, Any]:
        settings = experiment.describe()
        precision = choose_precision(self.device, experiment.train.precision)
        settings["train"] |= {"seeds": None, "device": self.device.type, "precision": precision}
        return settings

    def fit(self, experiment: Experiment, fold: int, seed: int, progress: Progress) -> Fitted:
        classes = len(self.dataset.classes)
        if isinstance(experiment.model, SolvedModel):
            return solve_fold(experiment.model, self.rows, fold, seed, classes)
        inputs = self.rows.inputs(experiment.model.fixed_frames, self.device)
        train, validation = (self.rows.examples(inputs, fold, s) for s in ("train", "validation"))
        torch.manual_seed(seed)
        network = experiment.model.build([each.shape for each in inputs], classes)
        weights = inverse_frequencies(train.labels, classes) if self.dataset.class_weights else None
        checkpoint = Checkpoint(self.checkpoints, self.run_key(experiment, fold, seed))
        done_before = progress.done
        fitted = Trainer(network, experiment.train, self.device, weights).fit(
            train,
            validation,
            seed,
            checkpoint,
            lambda epoch: progress.advance(note=describe(epoch)),
        )
        network.load_state_dict(fitted.weights)
        fitted.parameters = sum(weights.numel() for weights in network.parameters())
        if len(validation):
            logits = predict(network, validation, experiment.train.batch_size, self.device)
            fitted.temperature = fit_temperature(logits, validation.labels)
        progress.total -= experiment.train.epochs - (progress.done - done_before)
        return fitted


def describe(epoch: Epoch) -> str:
    text = f"epoch {epoch['epoch']}, loss {epoch['train_loss']:.3f}"
    if "validation_uar" in epoch:
        text += f", validation UAR {epoch['validation_uar']:.3f}"
    return text
