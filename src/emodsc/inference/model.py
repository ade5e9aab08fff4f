"""A trained model, loaded from its folder."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from emodsc.audio.arrays import with_rate
from emodsc.audio.decode import Location, UnusableAudio, decoding
from emodsc.audio.read import check_audio, read_whole, read_windows
from emodsc.audio.resample import narrowed
from emodsc.audio.speech import check_speech
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats, Samples
from emodsc.core.errors import EmodscError
from emodsc.core.settings import explained
from emodsc.features.registry import FEATURES
from emodsc.inference.ensemble import Ensemble
from emodsc.inference.self_check import difference, self_check
from emodsc.models.saved import SavedModel
from emodsc.store.rows import Views

WHOLE_UP_TO_S, WINDOW_S = 30.0, 3.0
_BATCH = 32
# Up to here a clip's end is cut off, as it is in training and scoring.
_MAX_OVERHANG = 1.5


@dataclass(frozen=True)
class Prediction:
    """A file, or one window of it. One that cannot be used has an `error` and no emotion."""

    path: str | None
    start: float | None = None
    end: float | None = None
    emotion: str | None = None
    probabilities: dict[str, float] | None = None
    error: str | None = None
    scales: dict[str, float] | None = None
    """What a model of scales gives in place of `emotion` and `probabilities`."""

    @property
    def values(self) -> dict[str, float]:
        return self.probabilities or self.scales or {}


_Rows = list[Floats]
"""One for each feature."""
_Piece = tuple[Prediction, list[_Rows]]


class TrainedModel:
    """It averages the calibrated answers of all the networks that an experiment trained."""

    def __init__(self, folder: Path, device: str) -> None:
        if not (folder / "model.json").is_file():
            raise EmodscError(f"{folder} has no model.json. Give a folder such as models/cnn1d.")
        if any(folder.glob("*.onnx")) and not any(folder.glob("*.safetensors")):
            raise EmodscError(f"{folder} is for onnxruntime. Give the folder it was exported from.")
        self.saved = saved = SavedModel.read(folder)
        self.classes, self.targets = saved.classes, saved.targets
        with explained(folder / "model.json"):
            self.trim = Trim.model_validate(saved.inputs[0]["trim"])
            self.features = [FEATURES.create(each["feature"]) for each in saved.inputs]
            self._frames = min(run.frames or math.inf for run in saved.predicting)
            self.ensemble = Ensemble(folder, saved, self.features, device)
        self.networks = self.ensemble.networks
        if saved.check:
            found = self_check(saved, self.networks[0])
            if part := difference(saved.check, found):
                raise EmodscError(
                    f"{folder} would give other answers than when it was saved: {part} has "
                    f"changed. Use it with emodsc {saved.written_by} and the libraries and "
                    "plug-ins of that time, or train it again."
                )

    def predict(self, samples: Any, sample_rate: int | None = None) -> Prediction:
        """Predict one clip as a whole: an array, or `{"array": ..., "sampling_rate": ...}`."""
        mono, rate = with_rate(samples, sample_rate)
        clip = Prediction(None, 0.0, len(mono) / rate)
        return self._decide([(clip, self.prepare(mono, rate))])[0]

    def predict_files(
        self, paths: Location | Iterable[Location], *, window_s: float | None = None
    ) -> Iterator[Prediction]:
        """By default a file of over 30 s is cut into windows of 3 s. With 0, none is cut."""
        if window_s and not 0.5 <= window_s <= 600:
            raise EmodscError(f"The window is {window_s} s. Give 0.5 to 600, or 0 for none.")
        paths = [paths] if isinstance(paths, str | PathLike) else paths
        pieces = (piece for path in paths for piece in self._pieces(str(path), window_s))
        while batch := list(islice(pieces, _BATCH)):
            decided = iter(self._decide([piece for piece in batch if piece[1]]))
            yield from (next(decided) if rows else failed for failed, rows in batch)

    def _pieces(self, path: str, window_s: float | None) -> Iterator[_Piece]:
        try:
            with decoding(path) as decoded:
                rate = decoded.sample_rate
                for start, samples in (
                    [(0, read_whole(decoded))]
                    if window_s == 0
                    else read_windows(decoded, window_s or WHOLE_UP_TO_S, window_s or WINDOW_S)
                ):
                    times = round(start / rate, 3), round((start + len(samples)) / rate, 3)
                    try:
                        yield Prediction(path, *times), self.prepare(samples, rate)
                    except UnusableAudio as reason:
                        yield Prediction(path, *times, error=str(reason)), []
        except UnusableAudio as reason:
            yield Prediction(path, error=str(reason)), []

    def prepare(self, samples: Samples, rate: int) -> list[_Rows]:
        """Return the clip's rows; or, if the networks would hear only its start, its parts'."""
        check_audio(samples, rate)
        if rate > (known := self.saved.sample_rate or rate):
            samples, rate = narrowed(samples, rate, known), known
        trimmed = self.trim.apply(samples, rate)
        whole = self._rows(samples, rate)
        if self.hears_all(len(trimmed) / rate, whole):
            return [whole]
        heard = math.ceil(self._heard_s(len(trimmed) / rate, whole) * rate)
        parts = []
        for start in np.linspace(0, len(trimmed) - heard, math.ceil(len(trimmed) / heard)):
            with suppress(UnusableAudio):
                parts.append(self._rows(trimmed[int(start) :][:heard], rate))
        return parts or [whole]

    def hears_all(self, seconds: float, rows: Sequence[Floats]) -> bool:
        """Whether a trimmed clip of this length, with these rows, is predicted in one part."""
        return seconds <= _MAX_OVERHANG * self._heard_s(seconds, rows)

    def _heard_s(self, seconds: float, rows: Sequence[Floats]) -> float:
        return min(
            min(seconds, each.span_s) * (min(self._frames / row.shape[-1], 1) if each.series else 1)
            for each, row in zip(self.features, rows, strict=True)
        )

    def _rows(self, samples: Samples, rate: int) -> _Rows:
        views = Views(samples, rate, self.trim)
        check_speech(views.get(rate)[0].samples, rate)
        return [views.row(feature)[0] for feature in self.features]

    def predict_parts(self, clips: Sequence[list[_Rows]]) -> Floats:
        """Return the mean answer of the networks and of each clip's parts."""
        return self.ensemble.answers(self.ensemble.outputs(clips))

    def _decide(self, pieces: list[_Piece]) -> list[Prediction]:
        if not pieces:
            return []
        chances = self.predict_parts([parts for _, parts in pieces]).tolist()
        means = (dict(zip(self.saved.outputs, each, strict=True)) for each in chances)
        return [
            replace(clip, **self.saved.task.decide(mean))
            for (clip, _), mean in zip(pieces, means, strict=True)
        ]


def load_model(folder: str | PathLike[str], *, device: str = "auto") -> TrainedModel:
    """Load a folder such as `models/cnn1d`, which needs nothing else of its workspace."""
    return TrainedModel(Path(folder), device)
