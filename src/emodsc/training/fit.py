"""`fit`: one network from one fold's rows, by steps of descent or solved in one go."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from emodsc.core.progress import Progress
from emodsc.inference.device import choose_device
from emodsc.inference.predict import predict
from emodsc.inference.rows import Rows
from emodsc.models.base import SolvedModel
from emodsc.models.saved import Epoch, Run, write_weights
from emodsc.training.inner import training_set
from emodsc.training.loop import Checkpoint, Fitted, Trainer, validate, weights_of
from emodsc.training.settings import Experiment

log = logging.getLogger(__name__)

_CPU = torch.device("cpu")


def fit(
    experiment: Experiment,
    rows: Rows,
    fold: int,
    seed: int,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
) -> Fitted:
    """Learn from a fold's training rows. Its validation rows stop and calibrate."""
    model, task = experiment.model, rows.task
    if model.fitted_by == "solving":
        fitted = _solve(cast(SolvedModel, model), rows, fold, ["train"], seed)
        progress.advance()
        return fitted
    device = choose_device(experiment.train.device)
    inputs = rows.inputs(model.fixed_frames, device)
    train, validation = (rows.examples(inputs, fold, each) for each in ("train", "validation"))
    trained = train.targets
    train, validation = (
        replace(each, targets=task.standardised(each.targets, trained))
        for each in (train, validation)
    )
    train = replace(train, by_length=model.batches_by_length)
    torch.manual_seed(seed)
    network = model.build([each.shape for each in inputs], len(task.names))
    balancing = train.targets if rows.dataset.class_weights else None
    done_before = progress.done
    fitted = Trainer(network, experiment.train, device, task, balancing).fit(
        train, validation, seed, checkpoint, lambda epoch: progress.advance(note=_describe(epoch))
    )
    network.load_state_dict(fitted.weights)
    fitted.parameters = sum(weights.numel() for weights in network.parameters())
    if len(validation):
        outputs = predict(network, validation, experiment.train.batch_size, device)
        fitted.temperature = task.calibrate(outputs, validation.targets)
    fitted.weights = weights_of(task.in_units(network, trained))
    progress.total -= experiment.train.epochs - (progress.done - done_before)
    return fitted


def _solve(model: SolvedModel, rows: Rows, fold: int, splits: list[str], seed: int) -> Fitted:
    task, inputs = rows.task, rows.inputs(None, _CPU)
    examples = rows.examples(inputs, fold, *splits)
    targets, table = examples.targets, rows.table(fold, *splits)
    values = cast(list[Tensor], examples.take(np.arange(len(examples))))
    training = training_set(model, rows, table, values, seed)
    network, held_out, chosen = getattr(model, task.kind.solver)(training)
    weights = training.weights if training.transfer else None
    del values, training
    network = task.in_units(network, targets, held_out)
    held_out = task.in_units(nn.Identity(), targets, held_out)(held_out)
    temperature = task.calibrate(held_out, targets, weights)
    inner = task.validate(held_out / temperature, targets)
    fitted = Fitted(
        weights_of(network),
        [{"epoch": 1, "train_loss": inner["loss"]}],
        sum(each.numel() for each in network.parameters()),
        temperature,
        chosen | {f"inner_{task.headline}": inner[task.headline]},
    )
    if "validation" in splits or not len(validation := rows.examples(inputs, fold, "validation")):
        return fitted
    fitted.history[0] |= validate(network, task, validation, 256, _CPU)
    if not model.refit:
        return fitted
    refitted = _solve(model, rows, fold, ["train", "validation"], seed)
    refitted.history, refitted.validation_weights = fitted.history, fitted.weights
    return refitted


def fit_run(
    experiment: Experiment,
    rows: Rows,
    fold: int,
    seed: int,
    folder: Path,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
    name: str | None = None,
) -> Run:
    """Fit, write the weights to `folder`, and return the run's entry in model.json."""
    size, device = rows.table(fold, "train").height, choose_device(experiment.train.device)
    name = name or f"fold {fold}"
    log.info("%s: %s, seed %d, %s rows on %s", progress.what, name, seed, f"{size:,}", device)
    fitted = fit(experiment, rows, fold, seed, progress, checkpoint)
    kept = fitted.best(experiment.train.monitor)
    file = f"{name.replace(' ', '')}-seed{seed}.safetensors"
    inner = {name: each for name, each in fitted.chosen.items() if name.startswith("inner_")}
    log.info("%s: kept %s", progress.what, _describe(kept | inner))
    run = Run(
        fold=fold,
        seed=seed,
        weights=file,
        validation_weights=f"validation-{file}" if fitted.validation_weights else None,
        epoch=int(kept["epoch"]),
        shapes=[list(each.shape) for each in rows.inputs(experiment.model.fixed_frames, device)],
        parameters=fitted.parameters,
        temperature=fitted.temperature,
        device=fitted.device,
        precision=fitted.precision,
        chosen=fitted.chosen or None,
        history=fitted.history,
        **experiment.describe(),
    )
    for each, weights in zip(run.files, (fitted.weights, fitted.validation_weights), strict=False):
        write_weights(folder / each, weights)
    return run


def _describe(epoch: Epoch) -> str:
    shown = (name for name in epoch if name.endswith(("train_loss", "_uar", "_ccc")))
    scores = (f"{name.replace('_', ' ')} {epoch[name]:.3f}" for name in shown)
    return ", ".join([f"epoch {epoch['epoch']}", *scores])
