"""The dual encoder's linear spectrogram."""

from pydantic import Field, model_validator

from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.features.base import SampleRate
from emodsc.features.decibels import DecibelFeature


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
