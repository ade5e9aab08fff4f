"""The torch side of scales. A network learns them standardised, and answers in their own units."""

import torch
from torch import Tensor, nn

_FULL_BATCH = 32
# Stretching answers that know next to nothing would only make their errors larger.
_MAX_STRETCH = 3
# What a bend's square costs, in squared error summed over the rows.
_BEND_PRICE = 3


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

    centres: Tensor
    bends: Tensor
    """What is added to each output near each of `centres`."""
    slope: Tensor
    offset: Tensor
    low: Tensor
    high: Tensor

    def __init__(self, network: nn.Module, scales: int) -> None:
        super().__init__()
        self.network = network
        centres = torch.cartesian_prod(*[torch.arange(-2.0, 3)] * scales).view(-1, scales)
        self.register_buffer("centres", centres)
        self.register_buffer("bends", torch.zeros_like(centres))
        for name in ("slope", "offset", "low", "high"):
            self.register_buffer(name, torch.zeros(scales))

    def fit(self, targets: Tensor, held_out: Tensor | None) -> None:
        self.slope, self.offset = targets.std(dim=0, correction=0), targets.mean(dim=0)
        self.low, self.high = targets.aminmax(dim=0)
        if held_out is None:
            return
        # The scales lean on each other in ways that no line follows: aroused speech is clearly
        # pleasant or clearly not, and calm speech is neither.
        near, errors = self._nearness(held_out), (targets - self.offset) / self.slope - held_out
        products = near.T @ near + _BEND_PRICE * torch.eye(len(self.centres))
        self.bends = torch.linalg.solve(products, near.T @ errors)
        # Least squares draws answers to the mean. CCC wants them to vary as the ratings do.
        bent = held_out + near @ self.bends
        self.slope /= bent.std(dim=0, correction=0).clamp(min=1 / _MAX_STRETCH)
        self.offset -= bent.mean(dim=0) * self.slope

    def _nearness(self, outputs: Tensor) -> Tensor:
        return (outputs[:, None] - self.centres).square().sum(dim=2).neg().exp()

    def forward(self, *inputs: Tensor) -> Tensor:
        # A scikit-learn model answers on the CPU, wherever the rest is.
        outputs: Tensor = self.network(*inputs).to(self.bends.device)
        ratings = (outputs + self._nearness(outputs) @ self.bends) * self.slope + self.offset
        return ratings.clamp(self.low, self.high)
