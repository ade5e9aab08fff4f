"""From one file to its rows. This module's source is part of every cache key."""

from typing import NamedTuple

import numpy as np

from emodsc.audio.read import UnusableAudio, audio_hash, read_audio
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats
from emodsc.augment.base import Draw, Transform
from emodsc.errors import EmodscError
from emodsc.features.base import Feature
from emodsc.hashing import rank


class Clip(NamedTuple):
    clip_id: str
    audio_hash: str
    location: str


class Views:
    """Decodes a clip once, and makes each view once for each sample rate."""

    def __init__(self, clip: Clip, trim: Trim) -> None:
        try:
            samples, self._rate = read_audio(clip.location)
        except UnusableAudio as reason:
            raise _changed(clip, str(reason)) from None
        if audio_hash(samples, self._rate) != clip.audio_hash:
            raise _changed(clip, "other audio")
        self._clip = clip
        self._trimmed = trim.apply(samples, self._rate)
        self._made: dict[tuple[int, str | None], tuple[Signal, Draw]] = {}

    def get(self, rate: int, view: str, transform: Transform | None) -> tuple[Signal, Draw]:
        key = (rate, view if transform else None)
        if key not in self._made:
            if transform is None:
                samples, draw = resample(self._trimmed, self._rate, rate), {}
            else:
                rng = np.random.default_rng(rank(transform.seed, self._clip.audio_hash, view))
                draw = transform.draw(rng)
                samples = transform.apply(self.get(rate, view, None)[0], draw)
            self._made[key] = Signal(samples, rate), draw
        return self._made[key]

    def row(self, feature: Feature, view: str, transform: Transform | None) -> tuple[Floats, Draw]:
        signal, draw = self.get(feature.sample_rate, view, transform)
        values = feature.compute(signal)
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
