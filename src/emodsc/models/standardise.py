"""Input scaling that is saved with the weights."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from emodsc.models.base import Shape
from emodsc.models.frames import Frames, as_rows


class Standardise(nn.Module):
    """For each cell of a fixed shape; with the shape (bands, 1), for each band of a series."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("deviation", torch.ones(shape))

    def fit(self, batches: Iterable[Tensor | Frames]) -> None:
        """Take each value's mean and deviation. One that never varies is only centred."""
        mean, deviation = moments(batches)
        self.mean.copy_(mean)
        self.deviation.copy_(torch.where(deviation > 1e-6 * mean.abs(), deviation, 1))

    def forward(self, batch: Tensor) -> Tensor:
        return (batch - self.mean) / self.deviation


def moments(batches: Iterable[Tensor | Frames]) -> tuple[Tensor, Tensor]:
    """Return the mean and the deviation, on the CPU."""
    count, total, squares = 0, torch.zeros(()), torch.zeros(())
    for batch in batches:
        rows = as_rows(batch).cpu().double()
        count, total, squares = count + len(rows), total + rows.sum(0), squares + (rows**2).sum(0)
    mean = total / count
    return mean.float(), (squares / count - mean**2).clamp(min=0).sqrt().float()
