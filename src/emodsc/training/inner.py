"""What a solved model learns from: its rows, with their weights and inner folds."""

import numpy as np
import polars as pl
import torch
from torch import Tensor

from emodsc.core.errors import EmodscError
from emodsc.core.hashing import rank
from emodsc.dataset.catalog import families
from emodsc.dataset.folds import numbered
from emodsc.dataset.groups import inner_groups
from emodsc.dataset.settings import UNSEEN_CORPORA
from emodsc.inference.rows import Rows
from emodsc.models.base import SolvedModel, TrainingSet
from emodsc.tasks.kinds import OF_CLASSES

INNER_FOLDS = 4
LEAST_SPEAKERS = 4
"""Fewer do not show how speakers differ, which adapting to one needs."""


def training_set(
    model: SolvedModel, rows: Rows, table: pl.DataFrame, inputs: list[Tensor], seed: int
) -> TrainingSet:
    """`table` has the part of `rows` that `inputs` hold."""
    task, corpora, transfer = rows.task, _corpora(table), model.transfers()
    targets, several = task.encode(table), bool(corpora.max() > 0)
    if transfer and not several:
        raise EmodscError(
            "`transfer` needs two training corpora that share no speakers. Add one, or remove it."
        )
    if transfer is None:
        is_wanted = rows.dataset.protocol.startswith(UNSEEN_CORPORA) and task.kind is OF_CLASSES
        transfer = is_wanted and several
    weights = task.weights(targets)
    if transfer:
        for own in (corpora == number for number in corpora.unique()):
            weights[own] = task.weights(targets[own]) / own.sum()
        weights /= weights.mean()
    folds = corpora if transfer else inner_folds(table, seed)
    standardised = task.standardised(targets, targets)
    return TrainingSet(inputs, standardised, weights, folds, task, _voices(table), transfer)


def inner_folds(rows: pl.DataFrame, seed: int) -> Tensor:
    """Deal out each corpus's speakers in turn. With no two speakers, deal out the recordings."""
    groups = inner_groups(rows, least=2)
    if groups.n_unique() < 2:
        raise EmodscError("There is only one recording to train on. Add more.")
    # By their audio, so that the same speakers under other names give the same model.
    known = rows.group_by(groups.alias("group")).agg(pl.col("corpus", "take").min()).rows()
    known.sort(key=lambda each: (each[1], rank("inner", seed, each[2])))
    places = {name: place for place, (name, _, _) in enumerate(known)}
    return torch.tensor([places[name] % INNER_FOLDS for name in groups])


def _corpora(rows: pl.DataFrame) -> Tensor:
    """Those with the same speakers have one number."""
    named = rows.select(pl.col("corpus").replace(families(rows)))
    return torch.from_numpy(numbered(named, "corpus").astype(np.int64))


def _voices(rows: pl.DataFrame) -> Tensor | None:
    """A view is like another line. A corpus that names no speakers is one voice."""
    if rows["speaker"].drop_nulls().n_unique() < LEAST_SPEAKERS:
        return None
    # By their audio, so that other names give the same sums.
    voice = pl.col("take").min().over(pl.coalesce("speaker", "corpus"))
    return torch.from_numpy(numbered(rows.select(voice, "view"), "take", "view").astype(np.int64))
