"""Input scaling that is saved with the weights."""

import math
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn

from emodsc.models.base import Shape
from emodsc.models.layers.frames import Frames, as_rows


class Standardise(nn.Module):
    """For each cell of a fixed shape; with the shape (bands, 1), for each band of a series."""

    mean: Tensor
    deviation: Tensor
    reach: Tensor
    """How far from its mean a value may lie: somewhat further than any did in training."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("deviation", torch.ones(shape))
        self.register_buffer("reach", torch.full(shape, 1e30))

    def fit(self, batches: Iterable[Tensor | Frames]) -> None:
        """Take each value's mean and deviation. One that never varies is only centred."""
        mean, deviation, furthest = moments(batches)
        self.mean.copy_(mean)
        self.deviation.copy_(torch.where(deviation > 1e-6 * mean.abs(), deviation, 1))
        self.reach.copy_(torch.maximum(1.5 * furthest, 6 * self.deviation))

    def forward(self, batch: Tensor) -> Tensor:
        centred = batch - self.mean
        # A value that is far out of reach, such as a band that training never heard, tells the
        # network nothing that it can use, and fades to the mean.
        fading = 4 * self.reach / centred.abs().maximum(4 * self.reach)
        return centred.clamp(-self.reach, self.reach) * fading / self.deviation


def moments(batches: Iterable[Tensor | Frames]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the mean, the deviation and the furthest distance from the mean, on the CPU."""
    count, total, squares = 0, torch.zeros(()), torch.zeros(())
    low, high = torch.tensor(torch.inf), torch.tensor(-torch.inf)
    for batch in batches:
        rows = as_rows(batch).cpu().double()
        count, total, squares = count + len(rows), total + rows.sum(0), squares + (rows**2).sum(0)
        low, high = low.minimum(rows.amin(0)), high.maximum(rows.amax(0))
    mean = total / count
    deviation = (squares / count - mean**2).clamp(min=0).sqrt()
    return mean.float(), deviation.float(), (high - mean).maximum(mean - low).float()


class FlatInputs(nn.Module):
    def __init__(self, shapes: Sequence[Shape]) -> None:
        super().__init__()
        self.width = sum(map(math.prod, shapes))
        self.scaler = Standardise((self.width,))

    def fit(self, inputs: Sequence[Tensor]) -> Tensor:
        """Take the inputs' means and deviations, and return them standardised."""
        return self.fit_lazily(inputs)(slice(None))

    def fit_lazily(self, inputs: Sequence[Tensor]) -> Callable[[slice], Tensor]:
        """The same, but return a function that gives some columns, and so spares a copy of all."""
        rows, scaler = inputs[0].flatten(1) if len(inputs) == 1 else _joined(inputs), self.scaler
        scaler.fit(rows.split(256))
        return lambda block: (rows[:, block] - scaler.mean[block]).div_(scaler.deviation[block])

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        standardised: Tensor = self.scaler(_joined(inputs))
        return standardised


def _joined(inputs: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.flatten(1) for each in inputs], dim=1)
