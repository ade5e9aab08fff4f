"""Input scaling that is saved with the weights."""

import torch
from torch import Tensor, nn

from emodsc.models.base import Shape


class Standardise(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("deviation", torch.ones(shape))

    def fit(self, rows: Tensor) -> None:
        """Take each value's mean and deviation. One that never varies is only centred."""
        deviation, mean = torch.std_mean(rows, dim=0, correction=0)
        self.mean.copy_(mean)
        self.deviation.copy_(torch.where(deviation > 0, deviation, 1))

    def forward(self, batch: Tensor) -> Tensor:
        return (batch - self.mean) / self.deviation
