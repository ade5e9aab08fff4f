"""Cutting the silence from both ends of a clip."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from emodsc.audio.types import Samples
from emodsc.core.settings import Settings

_CHUNK_S = 0.01
# As a share of the clip's deviation. A smaller offset lies under any threshold of use.
_OFFSET = 0.03
# Speech keeps within these of its peak for 60 ms on end, and for a quarter of a second in all.
_CLICK_CHUNKS, _CLICK_DB = 5, 9
_KNOCK_CHUNKS, _KNOCK_DB = 25, 20
# In a clip without a pause, the quietest tenth is no noise.
_SURELY_SPEECH_DB = 12


class Trim(Settings):
    mode: Literal["relative", "fixed", "none"] = "relative"
    below_peak_db: float = Field(30, gt=0, le=200)
    margin_ms: float = Field(50, ge=0, le=10_000)
    above_noise_db: float | None = Field(None, gt=0, le=60)
    """With `relative`, also cut what does not stand this far above the clip's own noise."""
    threshold_dbfs: float = Field(-50, lt=0, ge=-200)

    def apply(self, samples: Samples, sample_rate: int) -> Samples:
        """Keep from the first loud 10 ms chunk to the last. With none, keep the whole clip."""
        if self.mode == "none":
            return samples
        size = round(_CHUNK_S * sample_rate)
        power = chunk_power(samples, size)
        if self.mode == "relative":
            power, offset = _without_clicks(power), _offset(samples, size)
            if offset**2 > _OFFSET**2 * power.mean():
                power = _without_clicks(chunk_power(samples := samples - offset, size))
            # The margin saves soft onsets and fading ends, which lie under any useful threshold.
            threshold = (peak := _speech_peak(power)) * 10 ** (-self.below_peak_db / 10)
            if self.above_noise_db:
                noise = np.sort(power)[len(power) // 10] * 10 ** (self.above_noise_db / 10)
                threshold = max(threshold, min(noise, peak * 10 ** (-_SURELY_SPEECH_DB / 10)))
            margin = round(self.margin_ms / 1000 * sample_rate)
        else:
            threshold, margin = 10 ** (self.threshold_dbfs / 10), 0
        loud = np.flatnonzero(power > threshold)
        if not len(loud):
            return samples
        return samples[max(loud[0] * size - margin, 0) : (loud[-1] + 1) * size + margin]


def _offset(samples: Samples, size: int) -> float:
    """A click moves the mean, and a low voice the chunks' median, but an offset moves both."""
    means = np.add.reduceat(samples, np.arange(0, len(samples), size)) / size
    return float(min(means.sum() * size / len(samples), np.sort(means)[len(means) // 2], key=abs))


def _without_clicks(power: Samples) -> Samples:
    """Zero the chunks that are far louder than any sound that lasts."""
    if len(power) <= 2 * _CLICK_CHUNKS:
        return power
    medians = np.sort(sliding_window_view(power, 2 * _CLICK_CHUNKS + 1))[:, _CLICK_CHUNKS]
    return np.where(power > medians.max() * 10 ** (_CLICK_DB / 10), 0, power)


def _speech_peak(power: Samples) -> float:
    """A knock or a beep outlasts a click, and must not set the level either."""
    ranked = np.sort(power)[::-1]
    lasting = ranked[min(_KNOCK_CHUNKS, len(ranked) // 2)]
    return float(min(ranked[0], lasting * 10 ** (_KNOCK_DB / 10) or np.inf))


def chunk_power(samples: Samples, size: int) -> Samples:
    """Return the mean square of each run of `size` samples, the shorter last one included."""
    whole = len(samples) // size * size
    chunks = samples[:whole].reshape(-1, size)
    power: Samples = np.einsum("ij,ij->i", chunks, chunks) / size
    if whole < len(samples):
        return np.append(power, np.mean(samples[whole:] ** 2))
    return power
