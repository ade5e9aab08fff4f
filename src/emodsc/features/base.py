"""What every feature provides."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from emodsc.audio.decode import MAX_RATE_HZ, MIN_RATE_HZ
from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.core.settings import Settings

SampleRate = Annotated[int, Field(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)]


class Feature(Settings):
    """A feature's fields are its settings in params.yaml, and part of its cache key."""

    series: ClassVar[bool] = False
    """Whether it has the shape (bands, frames), and not one shape for every clip."""
    not_in_key: ClassVar[frozenset[str]] = frozenset()
    """Fields that only say where its files are, once `pinned` has put their hash in another."""
    uses_device: ClassVar[bool] = False
    """Whether `compute_batch` runs on the device that it is given, so that a GPU is worth using."""

    sample_rate: SampleRate = 22_050

    @property
    def padding(self) -> float:
        """The value that follows the end of a series."""
        return 0.0

    @property
    def span_s(self) -> float:
        """How much of a clip's start it looks at."""
        return math.inf

    @property
    def is_coarse(self) -> bool:
        """Whether it rounds so much on the way that two processors differ in the third digit."""
        return False

    def pinned(self, locate: Callable[[str], Path]) -> Self:
        """Return a copy whose settings also identify the files that it reads, such as weights.

        It is called before any clip is computed. `locate` finds a path that the user typed.
        """
        return self

    def prepare(self) -> None:
        """Put on disk what all workers will read, such as weights.

        It is called once, before the workers start, and only if rows are missing.
        """

    @abstractmethod
    def compute(self, signal: Signal) -> Floats:
        """Return the feature of a clip at `sample_rate`, leaving `signal` as it is."""

    def compute_batch(self, signals: Sequence[Signal], device: str) -> Sequence[Floats]:
        """Return what `compute` gives each clip, whatever the others. `device` is torch's name."""
        return [self.compute(signal) for signal in signals]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A parent's `compute_batch` knows nothing of a `compute` that replaces the parent's.
        if "compute" in vars(cls) and "compute_batch" not in vars(cls):
            cls.compute_batch = Feature.compute_batch  # type: ignore[method-assign]
            cls.uses_device = False
