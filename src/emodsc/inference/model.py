"""A trained model, loaded from its folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from emodsc.audio.read import UnusableAudio, check_audio, read_windows
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats, Samples
from emodsc.errors import EmodscError
from emodsc.features.extract import as_mono
from emodsc.registry import FEATURES, MODELS
from emodsc.settings import explained
from emodsc.store.rows import Views
from emodsc.training.batches import Examples
from emodsc.training.device import choose_device
from emodsc.training.inputs import Series, Table
from emodsc.training.loop import predict
from emodsc.training.saved import SavedModel

WHOLE_UP_TO_S, WINDOW_S = 30.0, 3.0
_BATCH = 32


@dataclass(frozen=True)
class Prediction:
    """A file, or one window of it. One that cannot be used has an `error` and no emotion."""

    path: str | None
    start: float | None = None
    end: float | None = None
    emotion: str | None = None
    probabilities: dict[str, float] | None = None
    error: str | None = None


_Piece = tuple[Prediction, list[Floats]]


class TrainedModel:
    """It averages the calibrated probabilities of all the networks that an experiment trained."""

    def __init__(self, folder: Path, device: str) -> None:
        if not (folder / "model.json").is_file():
            raise EmodscError(f"{folder} has no model.json. Give a folder such as models/cnn1d.")
        self.saved, self._device = SavedModel.read(folder), choose_device(device)
        self.classes = self.saved.classes
        with explained(folder / "model.json"):
            self._trim = Trim.model_validate(self.saved.inputs[0]["trim"])
            self._features = [FEATURES.create(each["feature"]) for each in self.saved.inputs]
            self.networks = [self.saved.network(folder, run).eval() for run in self.saved.runs]

    def predict(self, samples: ArrayLike, sample_rate: int) -> Prediction:
        """Predict one clip as a whole."""
        mono = as_mono(samples, sample_rate)
        clip = Prediction(None, 0.0, len(mono) / sample_rate)
        return self._decide([(clip, self._prepare(mono, sample_rate))])[0]

    def predict_files(
        self, paths: Sequence[str | PathLike[str]], *, window_s: float | None = None
    ) -> Iterator[Prediction]:
        """By default a file of over 30 s is cut into windows of 3 s. With 0, none is cut."""
        if window_s and not 0.5 <= window_s <= 600:
            raise EmodscError(f"The window is {window_s} s. Give 0.5 to 600, or 0 for none.")
        pieces = (piece for path in paths for piece in self._pieces(str(path), window_s))
        while batch := list(islice(pieces, _BATCH)):
            decided = iter(self._decide([piece for piece in batch if piece[1]]))
            yield from (next(decided) if rows else failed for failed, rows in batch)

    def _pieces(self, path: str, window_s: float | None) -> Iterator[_Piece]:
        limits = (WHOLE_UP_TO_S, WINDOW_S) if window_s is None else (window_s or np.inf, window_s)
        try:
            for start, samples, rate in read_windows(path, *limits):
                times = round(start / rate, 3), round((start + len(samples)) / rate, 3)
                try:
                    yield Prediction(path, *times), self._prepare(samples, rate)
                except UnusableAudio as reason:
                    yield Prediction(path, *times, error=str(reason)), []
        except UnusableAudio as reason:
            yield Prediction(path, error=str(reason)), []

    def _prepare(self, samples: Samples, sample_rate: int) -> list[Floats]:
        check_audio(samples, sample_rate)
        views = Views(samples, sample_rate, self._trim)
        return [views.row(feature)[0] for feature in self._features]

    def _decide(self, pieces: list[_Piece]) -> list[Prediction]:
        if not pieces:
            return []
        columns, chances = list(zip(*(rows for _, rows in pieces), strict=True)), []
        for network, run in zip(self.networks, self.saved.runs, strict=True):
            frames = MODELS.create(run["model"]).fixed_frames
            inputs = [
                Series(rows, frames, feature.padding)
                if feature.series
                else Table(torch.from_numpy(np.stack(rows)))
                for feature, rows in zip(self._features, columns, strict=True)
            ]
            examples = Examples(inputs, np.arange(len(pieces)), torch.empty(0))
            logits = predict(network.to(self._device), examples, _BATCH, self._device)
            chances.append((logits / run["temperature"]).softmax(dim=1))
        means = (
            dict(zip(self.classes, row, strict=True))
            for row in torch.stack(chances).mean(0).tolist()
        )
        return [
            Prediction(clip.path, clip.start, clip.end, max(mean, key=mean.__getitem__), mean)
            for (clip, _), mean in zip(pieces, means, strict=True)
        ]


def load_model(folder: str | PathLike[str], *, device: str = "auto") -> TrainedModel:
    """Load a folder such as `models/cnn1d`, which needs nothing else of its workspace."""
    return TrainedModel(Path(folder), device)
