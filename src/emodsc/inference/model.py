"""A trained model, loaded from its folder."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import groupby, repeat
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from emodsc.audio.arrays import as_block, with_rate
from emodsc.audio.clips import Audio
from emodsc.audio.decode import Location, UnusableAudio
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError
from emodsc.core.settings import explained
from emodsc.features.registry import FEATURES
from emodsc.inference.answers import Answers
from emodsc.inference.ensemble import Ensemble, Parts
from emodsc.inference.find import find_model
from emodsc.inference.pieces import Cutting, Piece
from emodsc.inference.prediction import Prediction
from emodsc.inference.scoring import Scorer
from emodsc.inference.self_check import difference, self_check
from emodsc.models.saved import SavedModel

log = logging.getLogger(__name__)

_REMEMBERED, _REPORT_EVERY_S = 100, 10

Locations = Location | Iterable[Location]
Speakers = str | Iterable[Hashable] | None
Classes = Iterable[Any] | None


class TrainedModel:
    """It averages the calibrated answers of all the networks that an experiment trained."""

    def __init__(self, folder: Path, device: str) -> None:
        if not (folder / "model.json").is_file():
            raise EmodscError(
                f"{folder} has no model.json. Give `general`, or a folder such as models/cnn1d."
            )
        if any(folder.glob("*.onnx")) and not any(folder.glob("*.safetensors")):
            raise EmodscError(f"{folder} is for onnxruntime. Give the folder it was exported from.")
        self.folder = folder
        self.saved = saved = SavedModel.read(folder)
        self.classes, self.targets = saved.classes, saved.targets
        with explained(folder / "model.json"):
            self.trim = Trim.model_validate(saved.inputs[0]["trim"])
            self.features = [FEATURES.create(each["feature"]) for each in saved.inputs]
            self.ensemble = Ensemble(folder, saved, self.features, device)
        self.scorer = Scorer(saved, self.trim, self.features, self.ensemble)
        self.prepare, self.hears_all = self.scorer.prepare, self.scorer.hears_all
        self.networks = self.ensemble.networks
        if saved.check:
            found = self_check(saved, self.networks[0])
            if part := difference(saved.check, found):
                raise EmodscError(
                    f"{folder} would give other answers than when it was saved: {part} has "
                    f"changed. Use it with emodsc {saved.written_by} and the libraries and "
                    "plug-ins of that time, or train it again."
                )

    def predict(
        self, samples: Any, sample_rate: int | None = None, *, classes: Classes = None
    ) -> Prediction:
        """Predict one clip as a whole: an array, or `{"array": ..., "sampling_rate": ...}`."""
        (found,) = self.predict_arrays([samples], sample_rate, classes=classes)
        if found.error:
            raise UnusableAudio(found.error)
        return found

    def predict_arrays(
        self,
        clips: Iterable[Any],
        sample_rate: int | None = None,
        *,
        speakers: Speakers = None,
        classes: Classes = None,
        adapt: bool = True,
    ) -> list[Prediction]:
        """Predict each clip as a whole. With a speaker for each, or one for all, it is adapted."""
        answers = Answers(self.saved, self.ensemble, classes, adapt)
        answers.check_speakers(speakers)

        def pieces() -> Iterator[Piece]:
            for clip, speaker in _with_speakers(clips, speakers):
                mono, rate = with_rate(clip, sample_rate)
                row = Prediction(None, 0.0, len(mono) / rate)
                yield _named(Piece(row, Audio(mono, rate)), speaker)

        return answers.rows(list(self.scorer.scored(pieces())))

    def predict_files(
        self,
        paths: Locations,
        *,
        channels: str | int = "mix",
        segments: Locations | None = None,
        window_s: float | None = None,
        pause_s: float | None = None,
        speakers: Speakers = None,
        classes: Classes = None,
        adapt: bool = True,
    ) -> Iterator[Prediction]:
        """Yield a row for each utterance, file by file. A clip of one sentence has one row.

        `channels` is `mix`, `each`, or one of them. In place of utterances, `segments` are tables
        or RTTM files of turns, and `window_s` cuts windows, or with 0 nothing. `speakers` has one
        for each path, or one for all. A channel or a named speaker is adapted to.
        """
        cutting = Cutting(self.trim, channels, window_s, pause_s)
        if sum(each is not None for each in (segments, window_s, pause_s)) > 1:
            raise EmodscError("Segments, a window and a pause each say where to cut. Give one.")
        answers = Answers(self.saved, self.ensemble, classes, adapt)
        answers.check_speakers(speakers, channels)
        named = _with_speakers(_several(paths), speakers)
        turns: Iterable[Any] = repeat(None)
        if segments is not None:
            from emodsc.corpora.turns import read_turns

            named = list(named)
            turns = read_turns(list(_several(segments)), [path for path, _ in named])
        pieces = (
            _named(piece, speaker)._replace(file=number)
            for number, ((path, speaker), own) in enumerate(zip(named, turns, strict=False))
            for piece in cutting.of_file(path, own)
        )
        # A named speaker's other clips may be in any file.
        together = answers.adapts and (speakers is not None or segments is not None)
        groups = groupby(_reported(self.scorer.scored(pieces)), lambda each: together or each.file)
        return (row for _, own in groups for row in answers.rows(sorted(own, key=_order)))

    def stream(
        self,
        chunks: Iterable[Any],
        rate: int,
        *,
        channels: str | int = "mix",
        pause_s: float | None = None,
        speaker: Hashable = None,
        classes: Classes = None,
        adapt: bool = True,
    ) -> Iterator[Prediction]:
        """Yield each utterance's row as soon as its pause has passed, in constant memory.

        The chunks are arrays of any length. A channel, or the mix if its one `speaker` is named,
        is adapted to its last hundred utterances.
        """
        cutting = Cutting(self.trim, channels, pause_s=pause_s)
        answers = Answers(self.saved, self.ensemble, classes, adapt)
        answers.check_speakers(speaker, channels)
        earlier: dict[Hashable, deque[Piece]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))

        def answer(piece: Piece) -> Prediction:
            (piece,) = self.scorer.score([_named(piece, speaker)])
            if piece.row.error or piece.voice is None or not answers.adapts:
                return answers.rows([piece])[0]
            earlier[piece.voice].append(piece)
            return answers.rows(list(earlier[piece.voice]))[-1]

        # One array is a recording, unless it is a stack of chunks.
        is_one = isinstance(chunks, np.ndarray) and (chunks.ndim == 1 or min(chunks.shape) <= 2)
        chunks = [chunks] if is_one else chunks
        return map(answer, cutting.of_stream((as_block(each, rate) for each in chunks), rate))

    def predict_parts(self, clips: Sequence[Parts], speakers: Speakers = None) -> Floats:
        """Return the mean answer of the networks and of each clip's parts."""
        Answers(self.saved, self.ensemble, None, adapt=True).check_speakers(speakers)
        voices = [_name(each) for _, each in _with_speakers(clips, speakers)]
        return self.ensemble.answers(self.ensemble.outputs(clips), voices)


def _several(paths: Locations) -> Iterable[Location]:
    return [paths] if isinstance(paths, str | PathLike) else paths


def _with_speakers(clips: Iterable[Any], speakers: Speakers) -> Iterable[tuple[Any, Hashable]]:
    if isinstance(speakers, str) or not isinstance(speakers, Iterable):
        return zip(clips, repeat(speakers))
    clips, speakers = list(clips), list(speakers)
    if len(clips) != len(speakers):
        raise EmodscError(
            f"There are {len(speakers):,} speakers for {len(clips):,} clips. Give one for each, "
            "or None where it is not known."
        )
    return zip(clips, speakers, strict=True)


def _name(speaker: Hashable) -> Hashable:
    """A table's missing value names nobody."""
    return None if str(speaker) in ("", "None", "nan", "<NA>") else speaker


def _named(piece: Piece, speaker: Hashable) -> Piece:
    if piece.row.speaker or _name(speaker) is None:
        return piece
    return piece._replace(row=replace(piece.row, speaker=speaker), voice=(speaker,))


def _order(piece: Piece) -> tuple[float, ...]:
    return piece.file, piece.row.start or 0, piece.row.channel or 0


def _reported(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """A compressed file does not tell its length, so this says how far the work has come."""
    shown = None
    for piece in pieces:
        if time.monotonic() - (shown := shown or time.monotonic()) > _REPORT_EVERY_S:
            log.info("%s: at %s", piece.row.path, timedelta(seconds=round(piece.row.end or 0)))
            shown = None
        yield piece


def load_model(folder: str | PathLike[str], *, device: str = "auto") -> TrainedModel:
    """Load `general`, a folder such as `models/cnn1d`, or a Hugging Face id `owner/name`."""
    return TrainedModel(find_model(folder), device)
