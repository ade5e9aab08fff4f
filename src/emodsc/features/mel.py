"""The log-mel spectrogram of the parallel CNN-attention networks, equal to librosa's."""

from pydantic import Field

from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.features.base import SampleRate
from emodsc.features.mel_bands import mel_power
from emodsc.features.spectrogram import DecibelFeature


class Mel(DecibelFeature):
    sample_rate: SampleRate = 48_000
    n_fft: int = Field(1024, ge=16, le=16_384, multiple_of=2)
    window_length: int = Field(512, ge=16)
    hop: int = Field(256, ge=16)
    bands: int = Field(128, ge=1, le=1024)
    offset_s: float = Field(0, ge=0)
    """Skipped at the start, unless the clip is no longer."""
    duration_s: float | None = Field(None, ge=0.1)

    @property
    def span_s(self) -> float:
        return self.offset_s + (self.duration_s or super().span_s)

    def compute(self, signal: Signal) -> Floats:
        samples, rate = signal.samples, signal.sample_rate
        start = round(self.offset_s * rate) if self.offset_s * rate + 1 < len(samples) else 0
        part = samples[start:][: round(self.duration_s * rate) if self.duration_s else None]
        if len(part) < len(samples):
            signal = Signal(part, rate)
        return self.decibels(mel_power(signal.magnitude(self.framing), rate, bands=self.bands))
