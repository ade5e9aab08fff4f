"""A change of pace that keeps the pitch."""

from pydantic import Field

from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.augment.base import Draw, Transform


class Stretch(Transform):
    rate: float = Field(0.8, ge=0.25, le=4)
    """Under 1 is slower: 0.8 makes the clip 25% longer."""

    def apply(self, signal: Signal, draw: Draw) -> Samples:
        from emodsc.augment.vocoder import time_stretch

        return time_stretch(signal, rate=self.rate)
