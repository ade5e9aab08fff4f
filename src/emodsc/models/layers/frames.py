"""A batch of time series of different lengths."""

from typing import NamedTuple

import torch
from torch import Tensor


class Frames(NamedTuple):
    values: Tensor
    """Shape (clips, bands, the longest clip's frames)."""
    lengths: Tensor

    @property
    def device(self) -> torch.device:
        return self.values.device

    def clip(self, place: int) -> Tensor:
        return self.values[place, :, : int(self.lengths[place])]

    def to(self, device: torch.device, *, non_blocking: bool = False) -> "Frames":
        return Frames(*(each.to(device, non_blocking=non_blocking) for each in self))

    def pin_memory(self) -> "Frames":
        return Frames(*(each.pin_memory() for each in self))


def is_real(lengths: Tensor, frames: int) -> Tensor:
    """Return (clips, frames), false on the padding."""
    return torch.arange(frames, device=lengths.device) < lengths[:, None]


def as_rows(batch: Tensor | Frames) -> Tensor:
    """Return what statistics are taken over: the clips, or every real frame as (bands, 1)."""
    if isinstance(batch, Tensor):
        return batch
    return batch.values.transpose(1, 2)[is_real(batch.lengths, batch.values.shape[2])][..., None]
