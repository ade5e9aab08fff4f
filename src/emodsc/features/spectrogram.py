"""Spectrograms in decibels below the clip's peak, and the dual encoder's linear one."""

import math
from typing import Literal

from pydantic import Field, model_validator

from emodsc.audio.signal import Framing, Signal
from emodsc.audio.types import Floats
from emodsc.core.settings import require_order
from emodsc.features.base import Feature, SampleRate

_SILENCE = 1e-10


class DecibelFeature(Feature):
    series = True

    n_fft: int = Field(ge=16, le=16_384, multiple_of=2)
    window_length: int = Field(ge=16)
    hop: int = Field(ge=16)
    window: Literal["hamming", "hann"] = "hamming"
    range_db: float = Field(80, gt=0, le=200)

    @model_validator(mode="after")
    def _check_window(self) -> "DecibelFeature":
        return require_order(self, "window_length", "n_fft")

    @property
    def framing(self) -> Framing:
        return Framing(self.n_fft, self.hop, self.window, self.window_length)

    @property
    def padding(self) -> float:
        return -self.range_db

    def decibels(self, power: Floats) -> Floats:
        """Turn (frames, bands) into (bands, frames). Silence gives 0, as in librosa."""
        from emodsc.features.kernels import floored_log

        peak = max(float(power.max()), _SILENCE)
        floor = max(peak * 10 ** (-self.range_db / 10), _SILENCE)
        logs = floored_log(power, power.shape[1], floor)
        logs -= logs.max()
        logs *= 10 / math.log(10)
        return logs.T


class Spectrogram(DecibelFeature):
    sample_rate: SampleRate = 16_000
    n_fft: int = Field(800, ge=16, le=16_384, multiple_of=2)
    window_length: int = Field(640, ge=16)
    hop: int = Field(160, ge=16)
    bins: int = Field(200, ge=1)
    """How many of the lowest to keep."""

    @model_validator(mode="after")
    def _check_bins(self) -> "Spectrogram":
        if self.bins > self.n_fft // 2 + 1:
            raise ValueError(f"`n_fft` gives only {self.n_fft // 2 + 1} bins. Lower `bins`.")
        return self

    def compute(self, signal: Signal) -> Floats:
        return self.decibels(signal.magnitude(self.framing)[:, : self.bins] ** 2)
