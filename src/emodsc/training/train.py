"""The `train` stage: one network for each fold and seed of an experiment."""

import logging
from itertools import product

import torch

from emodsc.config.experiment import Experiment
from emodsc.dataset.audit import audit
from emodsc.dataset.dataset import Dataset
from emodsc.progress import Progress
from emodsc.registry import MODELS
from emodsc.store.index import read_index
from emodsc.training.device import choose_device
from emodsc.training.loop import Epoch, fit, inverse_frequencies
from emodsc.training.rows import Rows
from emodsc.training.saved import SavedModel, write_weights
from emodsc.workspace import Workspace

log = logging.getLogger(__name__)


def train_experiment(workspace: Workspace, name: str, experiment: Experiment) -> None:
    settings, device = experiment.train, choose_device(experiment.train.device)
    dataset = Dataset.read(workspace.dataset(experiment.dataset))
    audit(experiment.dataset, dataset.rows, dataset.split_by)
    inputs = read_index(workspace.index(name))
    rows = Rows(workspace, dataset, inputs, ["train", "validation"])
    saved = SavedModel(
        model=MODELS.describe(experiment.model),
        classes=dataset.classes,
        inputs=[
            {"trim": each.trim, "feature": each.feature, "shape": values.shape[1:]}
            for each, values in zip(inputs, rows.inputs, strict=True)
        ],
        corpora=dataset.corpora,
        protocol=dataset.protocol,
        train=settings.model_dump(mode="json"),
        runs=[],
    )
    runs = list(product(dataset.rows["fold"].unique().sort(), settings.seeds))
    progress = Progress(name, len(runs) * settings.epochs)
    for fold, seed in runs:
        train, validation = rows.examples(fold, "train"), rows.examples(fold, "validation")
        log.info("%s: fold %d, seed %d, %s rows on %s", name, fold, seed, f"{len(train):,}", device)
        torch.manual_seed(seed)
        balanced = inverse_frequencies(train.labels, len(dataset.classes))
        fitted = fit(
            saved.untrained(),
            train,
            validation,
            settings,
            class_weights=balanced if dataset.class_weights else None,
            device=device,
            after_epoch=lambda epoch: progress.advance(note=_describe(epoch)),
        )
        progress.total -= settings.epochs - len(fitted.history)
        log.info("%s: kept %s", name, _describe(fitted.history[fitted.epoch - 1]))
        file = f"fold{fold}-seed{seed}.safetensors"
        write_weights(workspace.model(name) / file, fitted.weights)
        run = {"fold": fold, "seed": seed, "weights": file, "epoch": fitted.epoch}
        saved.runs.append({**run, "history": fitted.history})
    saved.write(workspace.model(name))


def _describe(epoch: Epoch) -> str:
    text = f"epoch {epoch['epoch']}, loss {epoch['train_loss']:.3f}"
    if "validation_uar" in epoch:
        text += f", validation UAR {epoch['validation_uar']:.3f}"
    return text
