"""Log-mel bands at the clip's own level, with its pitch and how periodic it is."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from emodsc.audio.signal import Framing, Signal
from emodsc.audio.types import Floats
from emodsc.features.base import Feature
from emodsc.features.mel_bands import mel_power

_FRAMING = Framing(1024, 160, "hann", 640)
_RATE = 16_000
_LAGS = np.arange(_RATE // 700, _RATE // 60)
_VOICED = 0.55


class FbankPitch(Feature):
    series = True

    sample_rate: Literal[16_000] = 16_000
    bands: int = Field(64, ge=8, le=256)

    def compute(self, signal: Signal) -> Floats:
        """Return (bands + 2, frames): the bands in dB, octaves above 100 Hz, and periodicity."""
        magnitude = signal.magnitude(_FRAMING)
        power = mel_power(magnitude, _RATE, bands=self.bands)
        decibels = 10 * np.log10(power + max(float(power.max()) * 1e-7, 1e-10))
        return np.vstack([decibels.T, *_pitch(magnitude)], dtype=np.float32)


def _pitch(magnitude: Floats) -> tuple[Floats, Floats]:
    """Boersma's (1993) autocorrelation. Where it is unvoiced, the pitch runs straight on."""
    import scipy.fft
    from scipy.ndimage import median_filter

    products = scipy.fft.irfft(magnitude**2, axis=1)
    correlations = products[:, _LAGS] / (products[:, :1] + 1e-12) / _window_correlations()
    # Twice the period correlates as well as the period does, so long lags pay a little.
    best = (correlations - 0.04 * np.log2(_LAGS)).argmax(axis=1)
    periodicity = correlations[np.arange(len(best)), best].clip(0, 1)
    loud = products[:, 0] > 1e-3 * products[:, 0].max()
    if not len(voiced := np.flatnonzero((periodicity > _VOICED) & loud & (best > 0))):
        return np.zeros_like(periodicity), periodicity
    octaves = median_filter(np.log2(_RATE / 100 / _LAGS[best[voiced]]), 5, mode="nearest")
    return np.interp(np.arange(len(best)), voiced, octaves).astype(np.float32), periodicity


@cache
def _window_correlations() -> Floats:
    window = np.hanning(641)[:-1]
    products = np.correlate(window, window, "full")[len(window) - 1 :]
    correlations: Floats = (products[_LAGS] / products[0]).astype(np.float32)
    return correlations
