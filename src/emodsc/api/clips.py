"""From what users hand over, paths or arrays, to checked clips and their cached rows."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from emodsc.audio.arrays import with_rate
from emodsc.audio.clips import Audio, Clip, read_clips
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError
from emodsc.core.workers import run_in_kept_pool
from emodsc.dataset.catalog import STRETCH
from emodsc.dataset.measures import Measures, inspect_audio, measure
from emodsc.store.build import stored_rows
from emodsc.store.recipe import Recipe
from emodsc.store.rows import HashedClip

Source = Clip | Audio
_NAMED = 10


def as_sources(given: Any, sample_rate: int | None) -> list[Source]:
    """Take a list or a column of paths, of (samples, rate), or of samples at `sample_rate`."""
    if isinstance(given, str | os.PathLike | Mapping):
        raise EmodscError("Give a list or a column of clips, even for one.")
    if hasattr(given, "columns"):
        if len(given.columns) != 1:
            raise EmodscError(
                f"The table has {len(given.columns)} columns. Give that of the paths."
            )
        given = given[given.columns[0]]
    if not (sources := [_source(each, sample_rate) for each in given]):
        raise EmodscError("There are no clips.")
    return sources


def _source(given: Any, sample_rate: int | None) -> Source:
    if isinstance(given, np.ndarray) and given.dtype.kind in "OU" and given.size == 1:
        given = given.item()
    if isinstance(given, Clip):
        return given
    if isinstance(given, str | os.PathLike):
        return Clip(os.path.abspath(os.path.expanduser(given)))
    return Audio(*with_rate(given, sample_rate))


@dataclass(frozen=True)
class Clips:
    """Each is known by its place, written as `clip_id` does."""

    sources: list[Source]
    measures: list[Measures]

    @classmethod
    def read(cls, sources: list[Source], trim: Trim | None) -> "Clips":
        """With a `trim`, a clip must hold speech."""
        known = measure((e for e in sources if isinstance(e, Clip)), run_in_kept_pool, trim)
        found = [known[e] if isinstance(e, Clip) else inspect_audio(e, trim) for e in sources]
        return cls(sources, found)

    def require_usable(self) -> "Clips":
        faults = [
            f"{source.location if isinstance(source, Clip) else f'Clip {place}'}: {found.excluded}"
            for place, (source, found) in enumerate(zip(self.sources, self.measures, strict=True))
            if found.excluded
        ]
        if faults:
            heading = f"{len(faults):,} of {len(self.sources):,} clips cannot be used. Remove them:"
            raise EmodscError(
                "\n".join([heading, *faults[:_NAMED], *["..."][: len(faults) > _NAMED]])
            )
        return self

    def values(
        self, inputs: Sequence[Sequence[Recipe]], wanted: Sequence[tuple[int, str]], device: str
    ) -> list[Floats | list[Floats]]:
        """Given each feature's recipes, return its rows for each (place, view)."""
        if any(type(each[0].feature).__module__ == "__main__" for each in inputs):
            raise EmodscError("Workers cannot import a notebook's class. Put it in a module.")
        clips = {place: self._hashed(place) for place, _ in wanted}
        found = stored_rows(inputs, clips.values(), run_in_kept_pool, device)
        rows = [[own[clips[place].audio_hash, view] for place, view in wanted] for own in found]
        return [
            own if recipes[0].feature.series else np.stack(own)
            for recipes, own in zip(inputs, rows, strict=True)
        ]

    def audio(self, places: Iterable[int]) -> Iterator[tuple[int, Audio]]:
        """Yield each place with its audio, decoding each recording once. The order may differ."""
        in_files: dict[Clip, list[int]] = {}
        for place in places:
            if isinstance(source := self.sources[place], Clip):
                in_files.setdefault(source, []).append(place)
            else:
                yield place, source
        for clip, audio in read_clips(in_files):
            if not isinstance(audio, Audio):
                raise audio
            yield from ((place, audio) for place in in_files[clip])

    def _hashed(self, place: int) -> HashedClip:
        source, found = self.sources[place], self.measures[place]
        name = os.path.basename(source.location) if isinstance(source, Clip) else "An array"
        return HashedClip(_text(name), found.audio_hash or "", found.duration or 0, source)


def places_of(sources: Sequence[Source]) -> pl.DataFrame:
    """Return the catalog's `path`, `start`, `end` and `channel`. An array has an empty path."""
    real = cache(os.path.realpath)
    clips = [each if isinstance(each, Clip) else Clip("") for each in sources]
    rows = [(_text(real(c.location) if c.suffix else c.location), *c[1:]) for c in clips]
    return pl.DataFrame(rows, {"path": pl.String(), **STRETCH}, orient="row")


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def clip_id(place: int) -> str:
    """Ids sort as the clips were given."""
    return f"{place:09}"
