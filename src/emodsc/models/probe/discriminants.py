"""Linear discriminants on one block of the inputs, with and without each inner fold."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from emodsc.models.base import TrainingSet
from emodsc.tasks.classes import as_shares

_ALTERNATIONS = 30
# A new corpus shows each class about half as far from the others as the training corpora do.
_CARRIED_OVER = 0.5


def members_of(training: TrainingSet) -> Tensor:
    """Return each row's weight in each class, shape (rows, classes)."""
    return as_shares(training.targets, len(training.task.names)) * training.weights[:, None]


def group_offsets(rows: Tensor, members: Tensor, groups: Tensor) -> Tensor:
    """Take a row for its class's mean plus its group's offset, and return (groups, width).

    Unlike a group's mean, its offset owes nothing to which classes the group has.
    """
    size, weights = int(groups.max()) + 1, members.sum(dim=1, keepdim=True)
    counts = members.new_zeros(size, members.shape[1]).index_add_(0, groups, members)
    totals = rows.new_zeros(size, rows.shape[1]).index_add_(0, groups, rows * weights)
    return _offsets(counts, members.T @ rows, totals)


def _offsets(counts: Tensor, by_class: Tensor, by_group: Tensor) -> Tensor:
    """`counts` are (groups, classes). The others are the rows' totals."""
    offsets = torch.zeros_like(by_group)
    for _ in range(_ALTERNATIONS):
        means = (by_class - counts.T @ offsets) / counts.sum(dim=0).clamp(min=1e-3)[:, None]
        offsets = (by_group - counts @ means) / counts.sum(dim=1, keepdim=True).clamp(min=1e-3)
    return offsets


class Discriminant(NamedTuple):
    """One for each shrinkage, for classes of equal prior."""

    slopes: Tensor
    """Of shape (shrinkages, width, classes)."""
    offsets: Tensor
    spread: Tensor
    """The classes' mean squared distance from their centre, in deviations."""


def discriminants(
    rows: Tensor, training: TrainingSet, shrinkages: Sequence[float]
) -> list[Discriminant]:
    """Return that of all rows, and then the one without each inner fold."""
    members = members_of(training)
    folds = (training.folds == fold for fold in training.folds.unique())
    sums = (_sums(rows[fold], members[fold]) for fold in folds)
    counts, totals, products = map(torch.stack, zip(*sums, strict=True))
    everything, numbers = products.sum(dim=0), torch.arange(len(counts))
    # Sums add up, so leaving a fold out is a subtraction.
    others = [
        (counts[numbers != n], totals[numbers != n], everything - products[n]) for n in numbers
    ]
    return [
        _solved(*each, shrinkages, training.transfer)
        for each in ((counts, totals, everything), *others)
    ]


def _solved(
    counts: Tensor, totals: Tensor, products: Tensor, shrinkages: Sequence[float], transfer: bool
) -> Discriminant:
    sizes, by_class = counts.sum(dim=0)[:, None], totals.sum(dim=0)
    means, is_known = by_class / sizes.clamp(min=1e-3), sizes > 1e-3
    # Speakers differ within each class, so the inverse of this turns their directions down.
    within = products.addmm(by_class.T, means, alpha=-1).div_(sizes.sum())
    centre = torch.zeros_like(means[0])
    if transfer:
        # Or a class that few corpora have would be known by their microphones.
        means -= counts.T @ _offsets(counts, by_class, totals.sum(dim=1)) / sizes.clamp(min=1e-3)
        centre = means[is_known[:, 0]].mean(dim=0)
        means = (means - centre) * is_known * _CARRIED_OVER
    variances, slopes = within.diagonal().clone(), []
    for shrinkage in shrinkages:
        within.diagonal().copy_(variances + shrinkage)
        factor = torch.linalg.cholesky(within)
        half = torch.linalg.solve_triangular(factor, means.T, upper=False)
        slopes.append(torch.linalg.solve_triangular(factor.T, half, upper=True))
    stacked = torch.stack(slopes)
    distances = (stacked * means.T).sum(dim=1)
    return Discriminant(stacked, -centre @ stacked - distances / 2, distances.mean())


def _sums(rows: Tensor, members: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return members.sum(dim=0), members.T @ rows, (rows.T * members.sum(dim=1)) @ rows
