"""From pieces of audio to the networks' outputs for them, in batches."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from emodsc.audio.decode import UnusableAudio
from emodsc.audio.read import check_audio
from emodsc.audio.resample import narrowed
from emodsc.audio.speech import check_speech
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats, Samples
from emodsc.features.base import Feature
from emodsc.inference.ensemble import Ensemble, Parts
from emodsc.inference.pieces import Piece
from emodsc.inference.threads import map_in_threads
from emodsc.models.saved import SavedModel
from emodsc.store.rows import Views

_BATCH, _BATCH_S, _ENCODER_BATCH_S = 32, 120, 16
# Up to here a clip's end is cut off, as it is in training and scoring.
_MAX_OVERHANG = 1.5
# On a GPU, a network's call changes settings of the whole process.
_NETWORKS = threading.Lock()


class _Checked(NamedTuple):
    views: Views
    rate: int


class Scorer:
    def __init__(
        self, saved: SavedModel, trim: Trim, features: Sequence[Feature], ensemble: Ensemble
    ) -> None:
        self._saved, self._trim, self._features, self._ensemble = saved, trim, features, ensemble
        self._frames = min(run.frames or math.inf for run in saved.predicting)

    def scored(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Yield each piece with its `output` or an error, in place of its audio."""
        # Other features are cheap, and a plug-in may not be safe in threads.
        if all("encoder" in each["feature"] for each in self._saved.inputs):
            return chain.from_iterable(
                map_in_threads(self.score, _batches(pieces, _ENCODER_BATCH_S))
            )
        return chain.from_iterable(map(self.score, _batches(pieces, _BATCH_S)))

    def score(self, batch: Sequence[Piece]) -> list[Piece]:
        done, usable = [each._replace(audio=None) for each in batch], {}
        for place, piece in enumerate(batch):
            try:
                if piece.audio:
                    usable[place] = self._checked(*piece.audio[:2])
            except UnusableAudio as reason:
                done[place] = done[place]._replace(row=replace(piece.row, error=str(reason)))
        if usable:
            parts = self._parts([*usable.values()])
            with _NETWORKS:
                outputs = self._ensemble.outputs(parts)
            for place, output in zip(usable, outputs, strict=True):
                done[place] = done[place]._replace(output=output)
        return done

    def prepare(self, samples: Samples, rate: int) -> Parts:
        """Return the clip's rows; or, if the networks would hear only its start, its parts'."""
        return self._parts([self._checked(samples, rate)])[0]

    def hears_all(self, seconds: float, rows: Sequence[Floats]) -> bool:
        """Whether a trimmed clip of this length, with these rows, is predicted in one part."""
        return seconds <= _MAX_OVERHANG * self._heard_s(seconds, rows)

    def _heard_s(self, seconds: float, rows: Sequence[Floats]) -> float:
        return min(
            min(seconds, each.span_s) * (min(self._frames / row.shape[-1], 1) if each.series else 1)
            for each, row in zip(self._features, rows, strict=True)
        )

    def _checked(self, samples: Samples, rate: int) -> _Checked:
        check_audio(samples, rate)
        if rate > (known := self._saved.sample_rate or rate):
            samples, rate = narrowed(samples, rate, known), known
        return _Checked(self._views(samples, rate), rate)

    def _views(self, samples: Samples, rate: int) -> Views:
        views = Views(samples, rate, self._trim)
        check_speech(views.get(rate)[0].samples, rate)
        return views

    def _parts(self, clips: Sequence[_Checked]) -> list[Parts]:
        wholes = self._rows([each.views for each in clips])
        return [self._covering(*each) or [each[1]] for each in zip(clips, wholes, strict=True)]

    def _covering(self, clip: _Checked, whole: list[Floats]) -> Parts:
        """Return none if the networks hear all of the clip."""
        trimmed, rate = clip.views.get(clip.rate)[0].samples, clip.rate
        if self.hears_all(len(trimmed) / rate, whole):
            return []
        heard, parts = math.ceil(self._heard_s(len(trimmed) / rate, whole) * rate), []
        for start in np.linspace(0, len(trimmed) - heard, math.ceil(len(trimmed) / heard)):
            with suppress(UnusableAudio):
                parts += self._rows([self._views(trimmed[int(start) :][:heard], rate)])
        return parts

    def _rows(self, clips: Sequence[Views]) -> list[list[Floats]]:
        """Return each clip's row of each feature."""
        by_feature = (Views.rows(clips, feature, "", (), "cpu") for feature in self._features)
        return [[row for row, _ in own] for own in zip(*by_feature, strict=True)]


def _batches(pieces: Iterable[Piece], most_s: float) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    seconds = 0.0
    for piece in pieces:
        own = len(piece.audio.samples) / piece.audio.sample_rate if piece.audio else 0
        if len(batch) == _BATCH or (batch and seconds + own > most_s):
            yield batch
            batch, seconds = [], 0
        batch.append(piece)
        seconds += own
    if batch:
        yield batch
