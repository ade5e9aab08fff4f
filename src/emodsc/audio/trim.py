"""Cutting the silence from both ends of a clip."""

from typing import Literal

import numpy as np
from pydantic import Field

from emodsc.audio.types import Samples
from emodsc.settings import Settings

_CHUNK_S = 0.01


class Trim(Settings):
    mode: Literal["relative", "fixed", "none"] = "relative"
    below_peak_db: float = Field(30, gt=0, le=200)
    margin_ms: float = Field(50, ge=0, le=10_000)
    threshold_dbfs: float = Field(-50, lt=0, ge=-200)

    def apply(self, samples: Samples, sample_rate: int) -> Samples:
        """Keep from the first loud 10 ms chunk to the last. With none, keep the whole clip."""
        if self.mode == "none":
            return samples
        size = round(_CHUNK_S * sample_rate)
        power = chunk_power(samples, size)
        if self.mode == "relative":
            # The margin saves soft onsets and fading ends, which lie under any useful threshold.
            threshold = power.max() * 10 ** (-self.below_peak_db / 10)
            margin = round(self.margin_ms / 1000 * sample_rate)
        else:
            threshold, margin = 10 ** (self.threshold_dbfs / 10), 0
        loud = np.flatnonzero(power > threshold)
        if not len(loud):
            return samples
        return samples[max(loud[0] * size - margin, 0) : (loud[-1] + 1) * size + margin]


def chunk_power(samples: Samples, size: int) -> Samples:
    """Return the mean square of each run of `size` samples, the shorter last one included."""
    whole = len(samples) // size * size
    chunks = samples[:whole].reshape(-1, size)
    power: Samples = np.einsum("ij,ij->i", chunks, chunks) / size
    if whole < len(samples):
        return np.append(power, np.mean(samples[whole:] ** 2))
    return power
