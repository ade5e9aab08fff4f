"""What every feature provides."""

from abc import abstractmethod

from pydantic import Field

from emodsc.audio.read import MAX_RATE_HZ, MIN_RATE_HZ
from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.settings import Settings


class Feature(Settings):
    """A feature's fields are its settings in params.yaml, and part of its cache key."""

    sample_rate: int = Field(22_050, ge=MIN_RATE_HZ, le=MAX_RATE_HZ)

    @abstractmethod
    def compute(self, signal: Signal) -> Floats:
        """Return the feature of a clip at `sample_rate`, in the same shape for every clip."""
