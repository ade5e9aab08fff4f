"""A change of pitch that keeps the pace."""

from pydantic import Field

from emodsc.audio.resample import fix_length, resample
from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.augment.base import Draw, Transform


class Pitch(Transform):
    semitones: float = Field(0.7, ge=-24, le=24)

    def apply(self, signal: Signal, draw: Draw) -> Samples:
        from emodsc.augment.vocoder import time_stretch

        rate = 2 ** (-self.semitones / 12)
        stretched = time_stretch(signal, rate=rate)
        shifted = resample(stretched, signal.sample_rate / rate, signal.sample_rate)
        return fix_length(shifted, len(signal.samples))
