"""Fitting a `SolvedModel` on one fold."""

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from emodsc.core.errors import EmodscError
from emodsc.core.hashing import rank
from emodsc.models.base import Sample, SolvedModel
from emodsc.training.loop import Fitted, inverse_frequencies, uar, validate, weights_of
from emodsc.training.rows import Rows
from emodsc.training.temperature import fit_temperature

INNER_FOLDS = 4
_CPU = torch.device("cpu")


def solve_fold(model: SolvedModel, rows: Rows, fold: int, seed: int, classes: int) -> Fitted:
    fitted = _solve(model, rows, fold, ["train"], seed, classes)
    if model.refit and rows.table(fold, "validation").height:
        refitted = _solve(model, rows, fold, ["train", "validation"], seed, classes)
        refitted.history, refitted.validation_weights = fitted.history, fitted.weights
        return refitted
    return fitted


def _solve(
    model: SolvedModel, rows: Rows, fold: int, splits: list[str], seed: int, classes: int
) -> Fitted:
    inputs = rows.inputs(None, _CPU)
    examples = rows.examples(inputs, fold, *splits)
    labels, folds = examples.labels, inner_folds(rows.table(fold, *splits), seed)
    weights = inverse_frequencies(labels, classes)[labels]
    values = [each for each in examples.take(np.arange(len(examples))) if isinstance(each, Tensor)]
    network, held_out, chosen = model.solve(
        Sample(values, labels, weights / weights.mean(), folds, classes)
    )
    temperature = fit_temperature(held_out, labels)
    epoch = {"epoch": 1, "train_loss": cross_entropy(held_out / temperature, labels).item()}
    if "validation" not in splits and len(validation := rows.examples(inputs, fold, "validation")):
        epoch |= validate(network, validation, 256, _CPU)
    return Fitted(
        weights_of(network),
        [epoch],
        sum(each.numel() for each in network.parameters()),
        temperature,
        chosen | {"inner_uar": uar(held_out, labels)},
    )


def inner_folds(rows: pl.DataFrame, seed: int) -> Tensor:
    """Deal out each corpus's speakers in turn. With no two speakers, deal out the recordings."""
    groups = rows["speaker"].fill_null(rows["take"])
    if groups.n_unique() < 2:
        groups = rows["take"]
    if groups.n_unique() < 2:
        raise EmodscError("There is only one recording to train on. Add more.")
    order = sorted(groups.unique(), key=lambda name: rank("inner", seed, name))
    corpus_of = dict(zip(groups, rows["corpus"], strict=True))
    places = {name: place for place, name in enumerate(sorted(order, key=corpus_of.__getitem__))}
    return torch.tensor([places[name] % INNER_FOLDS for name in groups])
