"""The torch side of scales. A network learns them standardised, and answers in their own units."""

import torch
from torch import Tensor, nn

_FULL_BATCH = 32
# Stretching answers that know next to nothing would only make their errors larger.
_MAX_STRETCH = 3


class ConcordanceLoss(nn.Module):
    """1 - CCC, for targets of mean 0 and variance 1.

    That is the squared error over (1 + the outputs' mean square). Written so, it needs no mean or
    variance of the batch, which a few clips, or clips of like length, would get wrong.
    """

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        outputs = outputs.float()
        # Without stand-ins for the rows that a small batch lacks, a wrong output gains by growing.
        lacking = max(_FULL_BATCH - len(outputs), 0)
        squares = (outputs.square().sum(dim=0) + lacking) / (len(outputs) + lacking)
        return ((outputs - targets).square().mean(dim=0) / (1 + squares)).mean()


class InUnits(nn.Module):
    """A network whose outputs become ratings, within the range of those that it learnt."""

    slope: Tensor
    offset: Tensor
    low: Tensor
    high: Tensor

    def __init__(self, network: nn.Module, scales: int) -> None:
        super().__init__()
        self.network = network
        for name in ("slope", "offset", "low", "high"):
            self.register_buffer(name, torch.zeros(scales))

    def fit(self, targets: Tensor, held_out: Tensor | None) -> None:
        """Least squares draws answers to the mean. CCC wants them to vary as the targets do."""
        self.slope, self.offset = targets.std(dim=0, correction=0), targets.mean(dim=0)
        self.low, self.high = targets.aminmax(dim=0)
        if held_out is not None:
            self.slope /= held_out.std(dim=0, correction=0).clamp(min=1 / _MAX_STRETCH)
            self.offset -= held_out.mean(dim=0) * self.slope

    def forward(self, *inputs: Tensor) -> Tensor:
        ratings: Tensor = self.network(*inputs) * self.slope + self.offset
        return ratings.clamp(self.low, self.high)
