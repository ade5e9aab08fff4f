"""Branches that read one standardised spectrogram side by side, and a dense layer over them."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from emodsc.models.base import Shape
from emodsc.models.layout import as_pictures, use_channels_last
from emodsc.models.standardise import Standardise


class Branch(nn.Sequential):
    """From (clips, 1, bands, frames) to (clips, width)."""

    def __init__(self, *layers: nn.Module, width: int) -> None:
        super().__init__(*layers)
        self.width = width


class MelNetwork(nn.Module):
    def __init__(self, shape: Shape, branches: Sequence[Branch], classes: int) -> None:
        super().__init__()
        self.scaler = Standardise(shape)
        self.branches = nn.ModuleList(branches)
        self.head = nn.Linear(sum(branch.width for branch in branches), classes)
        use_channels_last(self)

    def fit_inputs(self, batches: Iterable[list[Tensor]]) -> None:
        self.scaler.fit(mel for (mel,) in batches)

    def forward(self, mel: Tensor) -> Tensor:
        pictures = as_pictures(self.scaler(mel))
        logits: Tensor = self.head(torch.cat([branch(pictures) for branch in self.branches], dim=1))
        return logits
