"""Cutting the silence from both ends of a clip.

The same code is traced into ONNX files, with torch's operations for `xp`. So it has no branch on
a clip's values or length, and no `len`: a trace would keep what its example gave.
"""

from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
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


def chunk_power(samples: Samples, size: int) -> Samples:
    """Return the mean square of each run of `size` samples, the shorter last one included."""
    whole = len(samples) // size * size
    chunks = samples[:whole].reshape(-1, size)
    power: Samples = np.einsum("ij,ij->i", chunks, chunks) / size
    if whole < len(samples):
        return np.append(power, np.mean(samples[whole:] ** 2))
    return power


NUMPY = SimpleNamespace(
    arange=np.arange,
    concatenate=np.concatenate,
    minimum=np.minimum,
    maximum=np.maximum,
    where=np.where,
    sort=np.sort,
    chunk_sums=lambda samples, size: np.add.reduceat(samples, np.arange(0, len(samples), size)),
    chunk_power=chunk_power,
    # It spares work that would change nothing. A trace takes it as true.
    may_be=bool,
)


class Trim(Settings):
    mode: Literal["relative", "fixed", "none"] = "relative"
    below_peak_db: float = Field(30, gt=0, le=200)
    margin_ms: float = Field(50, ge=0, le=10_000)
    above_noise_db: float | None = Field(None, gt=0, le=60)
    """With `relative`, also cut what does not stand this far above the clip's own noise."""
    threshold_dbfs: float = Field(-50, lt=0, ge=-200)

    def apply(self, samples: Samples, sample_rate: int, xp: Any = NUMPY) -> Samples:
        """Keep from the first loud 10 ms chunk to the last. With none, keep the whole clip."""
        if self.mode == "none":
            return samples
        size = round(_CHUNK_S * sample_rate)
        power = xp.chunk_power(samples, size)
        if self.mode == "relative":
            power, offset = _without_clicks(power, xp), _offset(samples, size, xp)
            if xp.may_be(matters := offset * offset > _OFFSET**2 * power.mean()):
                samples = samples - offset * matters
                power = _without_clicks(xp.chunk_power(samples, size), xp)
            # The margin saves soft onsets and fading ends, which lie under any useful threshold.
            threshold = (peak := _speech_peak(power, xp)) * 10 ** (-self.below_peak_db / 10)
            if self.above_noise_db:
                noise = xp.sort(power)[power.shape[0] // 10] * 10 ** (self.above_noise_db / 10)
                speech = peak * 10 ** (-_SURELY_SPEECH_DB / 10)
                threshold = xp.maximum(threshold, xp.minimum(noise, speech))
            margin = round(self.margin_ms / 1000 * sample_rate)
        else:
            threshold, margin = 10 ** (self.threshold_dbfs / 10), 0
        loud = power > threshold
        places = xp.arange(power.shape[0])[loud | ~loud.any()]
        start, stop = places[0] * size - margin, (places[-1] + 1) * size + margin
        return samples[start * (start > 0) : stop]


def _offset(samples: Samples, size: int, xp: Any) -> Any:
    """A click moves the mean, and a low voice the chunks' median, but an offset moves both."""
    means = xp.chunk_sums(samples, size) / size
    mean, median = means.sum() * size / samples.shape[0], xp.sort(means)[means.shape[0] // 2]
    return xp.where(abs(median) < abs(mean), median, mean)


def _without_clicks(power: Samples, xp: Any) -> Any:
    """Zero the chunks that are far louder than any sound that lasts."""
    places, run = xp.arange(power.shape[0]), xp.arange(2 * _CLICK_CHUNKS + 1)
    # In a shorter clip each chunk is a run of its own, and so none is a click.
    is_long = places[-1] >= run[-1]
    runs = xp.concatenate([power, 0 * power])[places[:, None] + run * is_long]
    limit = xp.sort(runs)[:, _CLICK_CHUNKS].max() * 10 ** (_CLICK_DB / 10)
    return xp.where(power > limit, 0, power)


def _speech_peak(power: Samples, xp: Any) -> Any:
    """A knock or a beep outlasts a click, and must not set the level either."""
    ranked = xp.sort(power)
    lasting = xp.maximum(ranked[-1 - _KNOCK_CHUNKS :][0], ranked[(power.shape[0] - 1) // 2])
    return xp.minimum(ranked[-1], xp.where(lasting > 0, lasting * 10 ** (_KNOCK_DB / 10), np.inf))
