"""The EmoDSc paper's spectrogram picture, computed directly at its final size."""

import numpy as np
from pydantic import Field

from emodsc.audio.signal import Framing, Signal
from emodsc.audio.types import Floats
from emodsc.features.base import Feature

_FRAMING = Framing()


class Image(Feature):
    size: int = Field(64, ge=16, le=512)
    max_frequency_hz: float = Field(10_000, ge=100)
    range_db: float = Field(80, gt=0, le=200)

    def compute(self, signal: Signal) -> Floats:
        """Return (size, size) values in 0 to 1, low frequencies last. Silence gives 0."""
        from emodsc.features.kernels import area_resample, floored_log

        magnitude = signal.magnitude(_FRAMING)
        bins = int(self.max_frequency_hz * _FRAMING.n_fft / signal.sample_rate) + 1
        floor = max(1e-5, float(magnitude.max()) * 10 ** (-self.range_db / 20))
        # Scaling to 0 to 1 cancels the logarithm's base and reference, and commutes with averaging.
        level = floored_log(magnitude, bins, floor)
        low, high = level.min(), level.max()
        if low == high:
            return np.zeros((self.size, self.size), np.float32)
        small = area_resample(np.ascontiguousarray(area_resample(level, self.size).T), self.size)
        picture: Floats = np.clip((small[::-1] - low) / (high - low), 0, 1)
        return picture
