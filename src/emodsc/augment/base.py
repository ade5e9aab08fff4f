"""What every transform provides."""

from abc import abstractmethod

import numpy as np

from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.core.settings import Settings

Draw = dict[str, float | int | str]
"""The random choices behind one view. They are stored with its row."""


class Transform(Settings):
    """A transform's fields are its settings in params.yaml, and part of its cache key."""

    seed: int = 0

    def draw(self, rng: np.random.Generator) -> Draw:
        """Make every random choice, from `rng` alone."""
        return {}

    @abstractmethod
    def apply(self, signal: Signal, draw: Draw) -> Samples:
        """Return new samples at the same rate, leaving `signal` as it is."""
