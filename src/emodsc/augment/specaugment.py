"""Masks over bands and frames of a feature, drawn anew for each batch."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from emodsc.core.settings import Settings


class SpecAugment(Settings):
    seed: int = 0
    frequency_masks: int = Field(1, ge=0, le=100)
    max_frequency_share: float = Field(40 / 128, ge=0, le=1)
    time_masks: int = Field(1, ge=0, le=100)
    max_time_share: float = Field(0.1, ge=0, le=1)

    def mask(self, rng: np.random.Generator, bands: int, frames: int) -> NDArray[np.bool_]:
        """Return (bands, frames), true where hidden. A vector has one frame, never hidden."""
        rows = _stripes(rng, bands, self.frequency_masks, self.max_frequency_share)
        columns = _stripes(rng, frames, self.time_masks * (frames > 1), self.max_time_share)
        return rows[:, None] | columns


def _stripes(rng: np.random.Generator, size: int, count: int, share: float) -> NDArray[np.bool_]:
    hidden = np.zeros(size, bool)
    for width in rng.integers(int(size * share) + 1, size=count):
        start = rng.integers(size - width + 1)
        hidden[start : start + width] = True
    return hidden
