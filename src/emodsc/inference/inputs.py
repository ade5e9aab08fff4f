"""One feature's rows, from which batches are gathered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from emodsc.audio.types import Floats
from emodsc.models.base import Shape
from emodsc.models.layers.frames import Frames, is_real

Places = NDArray[np.int64]


@dataclass(frozen=True)
class Table:
    """A fixed-size feature, in memory."""

    values: Tensor

    @property
    def shape(self) -> Shape:
        return tuple(self.values.shape[1:])

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def held_on(self, device: torch.device) -> "Table":
        return Table(self.values.to(device))

    def take(self, places: Places) -> Tensor:
        return self.values.index_select(0, torch.from_numpy(places).to(self.values.device))


class Series:
    """A time series, left in its memory-mapped shards."""

    def __init__(self, rows: Sequence[Floats], frames: int | None, padding: float) -> None:
        self.rows, self.frames, self.padding = [row[:, :frames] for row in rows], frames, padding
        self.lengths = np.array([row.shape[1] for row in self.rows])
        self.shape: Shape = (len(rows[0]), frames or 1)
        self.nbytes = sum(row.nbytes for row in self.rows)

    def held_on(self, device: torch.device) -> "Series":
        return _HeldSeries(self, device)

    def take(self, places: Places) -> Tensor | Frames:
        lengths = self.lengths[places]
        values = self._padded(places, self.frames or int(lengths.max())).mT
        return (
            values if self.frames else Frames(values, torch.tensor(lengths, device=values.device))
        )

    def _padded(self, places: Places, frames: int) -> Tensor:
        padded = np.empty((len(places), frames, self.shape[0]), np.float32)
        for clip, place in zip(padded, places, strict=True):
            clip[: self.lengths[place]] = self.rows[place].T
            clip[self.lengths[place] :] = self.padding
        return torch.from_numpy(padded)


class _HeldSeries(Series):
    """All frames in one tensor on the device, with a frame of padding last."""

    def __init__(self, series: Series, device: torch.device) -> None:
        super().__init__(series.rows, series.frames, series.padding)
        last = np.full((1, self.shape[0]), self.padding, np.float32)
        self._values = torch.from_numpy(np.concatenate([*(r.T for r in self.rows), last])).to(
            device
        )
        self._starts = self.lengths.cumsum() - self.lengths

    def _padded(self, places: Places, frames: int) -> Tensor:
        real = is_real(torch.from_numpy(self.lengths[places]), frames)
        wanted = torch.from_numpy(self._starts[places])[:, None] + torch.arange(frames)
        return self._values[wanted.where(real, -1).to(self._values.device)]
