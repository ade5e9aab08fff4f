"""What every transform provides."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np

from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.core.folders import UserFiles
from emodsc.core.settings import Settings
from emodsc.corpora.download.source import Collection

Draw = dict[str, float | int | str]
"""The random choices behind one view. They are stored with its row."""


class Transform(Settings):
    """A transform's fields are its settings in params.yaml, and part of its cache key."""

    seed: int = 0

    def downloads(self) -> tuple[Collection, ...]:
        """Return the audio that it needs. What the user has no copy of is fetched first."""
        return ()

    def pinned(self, user: UserFiles) -> Self:
        """Return a copy whose settings also identify the files that it reads.

        It is called before any draw is made. `user.user_file` finds a path that the user typed.
        """
        return self

    def draw(self, rng: np.random.Generator) -> Draw:
        """Make every random choice, from `rng` alone."""
        return {}

    @abstractmethod
    def apply(self, signal: Signal, draw: Draw) -> Samples:
        """Return new samples at the same rate, leaving `signal` as it is."""


def pinner(user: UserFiles) -> Callable[[Transform], Transform]:
    """Return a function that pins transforms, and reads the files of equal ones only once."""
    done: dict[tuple[type, str], Transform] = {}

    def pinned(step: Transform) -> Transform:
        if (key := (type(step), step.model_dump_json())) not in done:
            done[key] = step.pinned(user)
        return done[key]

    return pinned
