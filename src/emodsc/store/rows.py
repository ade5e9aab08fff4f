"""From one file to its rows. This module's logic is part of every cache key."""

from typing import NamedTuple

import numpy as np

from emodsc.audio.decode import UnusableAudio
from emodsc.audio.read import audio_hash, read_audio
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats, Samples
from emodsc.augment.base import Draw, Transform
from emodsc.core.errors import EmodscError
from emodsc.core.hashing import rank
from emodsc.features.base import Feature

Steps = tuple[Transform, ...]


class Clip(NamedTuple):
    clip_id: str
    audio_hash: str
    location: str


_UNNAMED = Clip("A clip", "", "")


class Views:
    """Makes each view of one clip once for each sample rate."""

    def __init__(self, samples: Samples, rate: int, trim: Trim, clip: Clip = _UNNAMED) -> None:
        self._clip, self._rate, self._trimmed = clip, rate, trim.apply(samples, rate)
        self._made: dict[tuple[int, str | None], tuple[Signal, list[Draw]]] = {}

    @classmethod
    def read(cls, clip: Clip, trim: Trim) -> "Views":
        try:
            samples, rate = read_audio(clip.location)
        except UnusableAudio as reason:
            raise _changed(clip, str(reason)) from None
        if audio_hash(samples, rate) != clip.audio_hash:
            raise _changed(clip, "other audio")
        return cls(samples, rate, trim, clip)

    def get(self, rate: int, view: str = "", steps: Steps = ()) -> tuple[Signal, list[Draw]]:
        key = (rate, view if steps else None)
        if key not in self._made and not steps:
            self._made[key] = Signal(resample(self._trimmed, self._rate, rate), rate), []
        elif key not in self._made:
            signal, draws = self.get(rate)[0], []
            for place, step in enumerate(steps):
                seed = rank(step.seed, self._clip.audio_hash, view, place)
                draws.append(step.draw(np.random.default_rng(seed)))
                signal = Signal(
                    np.ascontiguousarray(step.apply(signal, draws[-1]), np.float32), rate
                )
            self._made[key] = signal, draws
        return self._made[key]

    def row(self, feature: Feature, view: str = "", steps: Steps = ()) -> tuple[Floats, list[Draw]]:
        signal, draw = self.get(feature.sample_rate, view, steps)
        values = np.asarray(feature.compute(signal), np.float32)
        if not np.isfinite(values).all():
            raise EmodscError(
                f"{self._clip.clip_id}: {type(feature).__name__} of the view `{view}` is not "
                "finite. Check their settings."
            )
        return values, draw


def _changed(clip: Clip, how: str) -> EmodscError:
    return EmodscError(
        f"{clip.clip_id} has changed since the catalog was made ({how}). Run `dvc repro` again."
    )
