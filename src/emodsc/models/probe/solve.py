"""Linear discriminants on each block of the inputs, mixed by how they do on held-out speakers.

A block is one layer of an encoder, or one other feature. The blocks keep time linear in the
clips, and the mixture is still one linear layer.
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from emodsc.models.base import Shape, Solution, TrainingSet
from emodsc.models.layers.standardise import FlatInputs
from emodsc.models.probe.search import Search
from emodsc.tasks.classes import as_shares

_WIDEST_BLOCK = 2048


class LinearNetwork(nn.Module):
    def __init__(self, shapes: Sequence[Shape], classes: int) -> None:
        super().__init__()
        self.flat = FlatInputs(shapes)
        self.head = nn.Linear(self.flat.width, classes)

    def forward(self, *inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(self.flat(inputs))
        return logits


@torch.no_grad()
def solve(training: TrainingSet, shrinkages: Sequence[float]) -> Solution:
    shapes = [tuple(each.shape[1:]) for each in training.inputs]
    network, blocks = LinearNetwork(shapes, len(training.task.names)), list(blocks_of(shapes))
    rows = network.flat.fit(training.inputs)
    fits = [_Block(rows[:, block], training, shrinkages) for block in blocks]
    mixture = Mixture(torch.stack([fit.held_out for fit in fits]), training)
    mixture.fit()
    shares, across, offsets = mixture.parts()
    network.head.bias.copy_(offsets)
    for block, fit, share in zip(blocks, fits, shares, strict=True):
        network.head.weight[:, block] = torch.einsum("s,swc,ck->kw", share, fit.slopes, across)
        network.head.bias.add_(share @ fit.offsets @ across)
    chosen = {
        "block_shares": (shares.sum(dim=1) / shares.sum()).tolist(),
        "shrinkage_shares": (shares.sum(dim=0) / shares.sum()).tolist(),
    }
    return Solution(network, mixture.logits(), chosen)


def blocks_of(shapes: Sequence[Shape]) -> Iterator[slice]:
    start = 0
    for shape in shapes:
        layers = shape[0] if len(shape) == 3 else 1
        width = math.prod(shape) // layers
        parts = math.ceil(width / _WIDEST_BLOCK)
        for _ in range(layers):
            yield from (slice(start + part, start + width, parts) for part in range(parts))
            start += width


class _Block:
    """For each shrinkage, the discriminant of all rows, and each row's logits without its fold."""

    def __init__(self, rows: Tensor, training: TrainingSet, shrinkages: Sequence[float]) -> None:
        members = as_shares(training.targets, len(training.task.names)) * training.weights[:, None]
        folds = [training.folds == fold for fold in training.folds.unique()]
        # Sums add up, so leaving a fold out is a subtraction.
        sums = [_sums(rows[fold], members[fold]) for fold in folds]
        totals = [torch.stack(each).sum(dim=0) for each in zip(*sums, strict=True)]
        self.slopes, self.offsets = _discriminants(totals, shrinkages)
        self.held_out = torch.empty(len(shrinkages), len(rows), len(training.task.names))
        for fold, own in zip(folds, sums, strict=True):
            others = [total - part for total, part in zip(totals, own, strict=True)]
            slopes, offsets = _discriminants(others, shrinkages)
            self.held_out[:, fold] = rows[fold] @ slopes + offsets[:, None]


def _sums(rows: Tensor, members: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return members.sum(dim=0), members.T @ rows, (rows.T * members.sum(dim=1)) @ rows


def _discriminants(sums: Sequence[Tensor], shrinkages: Sequence[float]) -> tuple[Tensor, Tensor]:
    """Return slopes (shrinkages, width, classes) and offsets, for classes of equal prior."""
    counts, totals, products = sums
    means = totals / counts.clamp(min=1e-3)[:, None]
    # Speakers differ within each class, so the inverse of this turns their directions down.
    within = products.addmm(totals.T, means, alpha=-1).div_(counts.sum())
    variances, slopes = within.diagonal().clone(), []
    for shrinkage in shrinkages:
        within.diagonal().copy_(variances + shrinkage)
        factor = torch.linalg.cholesky(within)
        half = torch.linalg.solve_triangular(factor, means.T, upper=False)
        slopes.append(torch.linalg.solve_triangular(factor.T, half, upper=True))
    stacked = torch.stack(slopes)
    return stacked, -0.5 * (stacked * means.T).sum(dim=1)


# What each part's squares cost, in loss summed over the rows, so a small set moves them little.
_PRICES = {"blocks": 5, "shrinkages": 0.1, "across": 100, "offsets": 1}


class Mixture:
    """It starts as an even sum of `held_out`, of shape (blocks, shrinkages, rows, classes)."""

    def __init__(self, held_out: Tensor, training: TrainingSet) -> None:
        blocks, shrinkages, _, classes = held_out.shape
        self._held_out, self._training = held_out, training
        self._scales = blocks * held_out.std(dim=3).mean(dim=(0, 2)).clamp(min=1e-6)
        self._never = -1e4 * (as_shares(training.targets, classes).sum(dim=0) == 0)
        shapes = [(blocks, 1), (shrinkages,), (classes, classes), (classes,)]
        self._learnt = {
            name: torch.zeros(shape, requires_grad=True)
            for name, shape in zip(_PRICES, shapes, strict=True)
        }

    def parts(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return each classifier's positive share, then a matrix and offsets for their sum."""
        blocks, shrinkages, across, offsets = self._learnt.values()
        same = torch.eye(len(across))
        # A discriminant holds a small class's noisier mean against it, which the offsets undo.
        return (
            (blocks + shrinkages).exp() / self._scales,
            (same - 1 / len(same)) @ (same + across),
            offsets + self._never,
        )

    def logits(self) -> Tensor:
        shares, across, offsets = self.parts()
        return torch.einsum("bs,bsrc->rc", shares, self._held_out) @ across + offsets

    @torch.enable_grad()
    def fit(self) -> None:
        labels, weights = self._training.targets, self._training.weights
        search = Search(self._learnt.values(), max_iter=40, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            search.zero_grad()
            price = sum(_PRICES[name] * each.square().sum() for name, each in self._learnt.items())
            errors = cross_entropy(self.logits(), labels, reduction="none") @ weights
            (total := (errors + price) / len(labels)).backward()
            return total

        search.step(loss)  # type: ignore[no-untyped-call]
