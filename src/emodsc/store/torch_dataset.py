"""Cached features as a data set for torch's DataLoader."""

from collections.abc import Sequence

import torch
from torch.utils.data import Dataset

from emodsc.audio.types import Floats


class FeatureDataset(Dataset[tuple[torch.Tensor, int | str | Floats]]):
    def __init__(
        self, values: Floats | list[Floats], targets: Sequence[int | str | Floats]
    ) -> None:
        self._values, self._targets = values, targets

    def __len__(self) -> int:
        return len(self._targets)

    def __getitem__(self, place: int) -> tuple[torch.Tensor, int | str | Floats]:
        return torch.from_numpy(self._values[place].copy()), self._targets[place]
