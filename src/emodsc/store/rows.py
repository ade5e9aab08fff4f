"""From a clip to its rows. The logic of `Views` is part of every cache key."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from emodsc.audio.clips import Audio, Clip, read_clips
from emodsc.audio.read import audio_hash
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats, Samples
from emodsc.augment.base import Draw, Transform
from emodsc.core.errors import EmodscError
from emodsc.core.hashing import rank
from emodsc.features.base import Feature

Steps = tuple[Transform, ...]
Row = tuple[Floats, list[Draw]]


class HashedClip(NamedTuple):
    clip_id: str
    audio_hash: str
    duration: float
    source: Clip | Audio
    """Where to read it, or the audio itself if it is in no file."""


def read_unchanged(clips: Iterable[HashedClip]) -> Iterator[tuple[HashedClip, Audio]]:
    """Yield each clip with its audio, which must still have its hash. The order may differ."""
    in_files: dict[Clip, list[HashedClip]] = {}
    for clip in clips:
        if isinstance(clip.source, Audio):
            yield clip, clip.source
        else:
            in_files.setdefault(clip.source, []).append(clip)
    for source, audio in read_clips(in_files):
        for clip in in_files[source]:
            if not isinstance(audio, Audio):
                raise _changed(clip, str(audio))
            if audio_hash(audio.samples, audio.sample_rate) != clip.audio_hash:
                raise _changed(clip, "other audio")
            yield clip, audio


class Views:
    """Makes the views of one clip. It keeps the original and the latest other, at each rate."""

    def __init__(
        self, samples: Samples, rate: int, trim: Trim, name: str = "A clip", audio_hash: str = ""
    ) -> None:
        self._rate, self._trimmed = rate, trim.apply(samples, rate)
        self._name, self._audio_hash = name, audio_hash
        self._made: dict[tuple[int, str | None], tuple[Signal, list[Draw]]] = {}

    @classmethod
    def of(cls, clip: HashedClip, audio: Audio, trim: Trim) -> "Views":
        return cls(audio.samples, audio.sample_rate, trim, clip.clip_id, clip.audio_hash)

    def get(self, rate: int, view: str = "", steps: Steps = ()) -> tuple[Signal, list[Draw]]:
        key = (rate, view if steps else None)
        if key not in self._made and not steps:
            self._made[key] = Signal(resample(self._trimmed, self._rate, rate), rate), []
        elif key not in self._made:
            self._made = {k: made for k, made in self._made.items() if k[1] in (None, view)}
            signal, draws = self.get(rate)[0], []
            for place, step in enumerate(steps):
                seed = rank(step.seed, self._audio_hash, view, place)
                draws.append(step.draw(np.random.default_rng(seed)))
                signal = Signal(
                    np.ascontiguousarray(step.apply(signal, draws[-1]), np.float32), rate
                )
            self._made[key] = signal, draws
        return self._made[key]

    def row(self, feature: Feature, view: str = "", steps: Steps = (), device: str = "cpu") -> Row:
        return self.rows([self], feature, view, steps, device)[0]

    @staticmethod
    def rows(
        batch: Sequence["Views"], feature: Feature, view: str, steps: Steps, device: str
    ) -> list[Row]:
        signals, draws = zip(*(e.get(feature.sample_rate, view, steps) for e in batch), strict=True)
        rows = [np.asarray(row, np.float32) for row in feature.compute_batch(signals, device)]
        if len(rows) != len(batch):
            raise EmodscError(
                f"{type(feature).__name__}.compute_batch gives {len(rows)} rows for {len(batch)} "
                "clips. It must give one for each."
            )
        for clip, row in zip(batch, rows, strict=True):
            if not np.isfinite(row).all():
                raise EmodscError(
                    f"{clip._name}: {type(feature).__name__} of the view `{view}` is not finite. "
                    "Check their settings."
                )
        return list(zip(rows, draws, strict=True))


def _changed(clip: HashedClip, how: str) -> EmodscError:
    return EmodscError(
        f"{clip.clip_id} has changed since the catalog was made ({how}). Run `dvc repro` again."
    )
