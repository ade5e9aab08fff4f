"""How much each block's discriminants count, by how they do on the held-out inner folds."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from emodsc.models.base import TrainingSet
from emodsc.models.probe.search import Search
from emodsc.tasks.classes import as_shares

# What each part's squares cost, in loss summed over the rows, so a small set moves them little.
_PRICES = {"blocks": 5, "shrinkages": 0.1, "across": 100, "offsets": 1}


def never(training: TrainingSet) -> Tensor:
    """Return the offsets that rule out the classes with no training row."""
    return -1e4 * (as_shares(training.targets, len(training.task.names)).sum(dim=0) == 0)


class Mixture:
    """It starts as an even sum of `held_out`, of shape (blocks, shrinkages, rows, classes)."""

    def __init__(self, held_out: Tensor, training: TrainingSet) -> None:
        blocks, shrinkages, _, classes = held_out.shape
        self._held_out, self._training = held_out, training
        self._scales = blocks * held_out.std(dim=3).mean(dim=(0, 2)).clamp(min=1e-6)
        self._never = never(training)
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
