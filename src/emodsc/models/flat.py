"""The start of a network that reads all its inputs as one vector."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from emodsc.models.base import Shape
from emodsc.models.standardise import Standardise


class FlatInputs(nn.Module):
    def __init__(self, shapes: Sequence[Shape]) -> None:
        super().__init__()
        self.width = sum(map(math.prod, shapes))
        self.scaler = Standardise((self.width,))

    def fit(self, inputs: Sequence[Tensor]) -> Tensor:
        """Take the inputs' means and deviations, and return them standardised."""
        rows = _joined(inputs)
        self.scaler.fit(rows.split(256))
        return rows.sub_(self.scaler.mean).div_(self.scaler.deviation)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        standardised: Tensor = self.scaler(_joined(inputs))
        return standardised


def _joined(inputs: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.flatten(1) for each in inputs], dim=1)
