"""scikit-learn estimators on paths or arrays. Features come from the store, or go into it."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.model_selection import GroupShuffleSplit
from sklearn.utils.validation import check_is_fitted

from emodsc.api.clips import Clips, as_sources
from emodsc.api.extract import as_features, as_trim
from emodsc.api.settings import CORPUS, Setup, as_catalog, as_names
from emodsc.audio.clips import Audio, Clip, read_clips
from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError
from emodsc.core.files import replacing
from emodsc.core.progress import Progress, progress_bars
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import MARKS, Folds
from emodsc.dataset.groups import inner_groups, with_recordings
from emodsc.dataset.settings import ORIGINAL
from emodsc.inference.model import TrainedModel
from emodsc.inference.self_check import write_checked
from emodsc.models.card import write_model_card
from emodsc.store.recipe import Recipe
from emodsc.training.fit import as_model, fit_run

Trimming = bool | str | Mapping[str, Any]


class FeatureExtractor(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Gives one flat row of features for each clip, trimmed as in training. It learns nothing."""

    def __init__(
        self,
        features: Any = "embedding",
        *,
        trim: Trimming = True,
        sample_rate: int | None = None,
        device: str = "cpu",
        progress: bool = True,
    ) -> None:
        self.features, self.trim, self.sample_rate = features, trim, sample_rate
        self.device, self.progress = device, progress

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Floats:
        inputs = [[Recipe(as_trim(self.trim), f, ORIGINAL, ())] for f in as_features(self.features)]
        if any(recipe.feature.series for (recipe,) in inputs):
            raise EmodscError("A time series has no fixed size. Use `emodsc.extract` for it.")
        with progress_bars(self.progress):
            clips = Clips.read(as_sources(X, self.sample_rate), None).require_usable()
            wanted = [(place, ORIGINAL) for place in range(len(clips.sources))]
            values = clips.values(inputs, wanted, self.device)
        return np.hstack([np.reshape(each, (len(wanted), -1)) for each in values])


class EmotionClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Any model of the pipeline. `model`, `augment`, `train` and `trim` are as in params.yaml.

    `features` are by default the model's own. A network keeps the share `validation` of the
    speakers to stop on, and a solved model needs none. Each class counts the same.
    """

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        model: Any = "probe",
        features: Any = None,
        *,
        augment: Any = None,
        train: Mapping[str, Any] | None = None,
        validation: float = 0.1,
        trim: Trimming = True,
        sample_rate: int | None = None,
        device: str = "cpu",
        progress: bool = True,
    ) -> None:
        self.model, self.features, self.augment, self.train = model, features, augment, train
        self.validation, self.trim, self.sample_rate = validation, trim, sample_rate
        self.device, self.progress = device, progress

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` are the speakers, which all choices made inside the fit then keep apart."""
        setup = Setup.of(self.model, self.features, self.augment, self.train, self.trim)
        sources, experiment = as_sources(X, self.sample_rate), setup.experiment
        labels = as_names("label", y, len(sources))
        speakers = None if groups is None else as_names("speaker", groups, len(sources))
        if len(classes := sorted(set(labels), key=lambda c: (isinstance(c, str), c))) < 2:
            raise EmodscError("There is only one class, and a model needs two.")
        with progress_bars(self.progress), tempfile.TemporaryDirectory() as scratch:
            clips = Clips.read(sources, setup.trim).require_usable()
            catalog, folder = as_catalog(clips, labels, speakers), Path(scratch)
            share = self.validation if experiment.model.fitted_by == "descent" else 0
            dataset = _one_fold(catalog, list(map(str, classes)), share)
            rows = setup.rows(dataset, clips, ["train", "validation"], self.device)
            progress = Progress("training", len(experiment.train.seeds) * experiment.train.epochs)
            runs = [
                fit_run(experiment, rows, 0, s, folder, progress) for s in experiment.train.seeds
            ]
            inputs = [
                {k: each[0].describe()[k] for k in ("trim", "feature")} for each in setup.inputs
            ]
            replace(as_model(dataset, runs, inputs, catalog), classes=classes).write(folder)
            self.model_ = TrainedModel(folder, experiment.train.device)
            self._weights = {f: (folder / f).read_bytes() for run in runs for f in run.files}
        self.classes_ = np.array(classes, object if len(set(map(type, classes))) > 1 else None)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the calibrated probability of each of `classes_`, shape (clips, classes)."""
        check_is_fitted(self)
        model = self.model_
        with progress_bars(self.progress):
            clips = Clips.read(as_sources(X, self.sample_rate), model.trim).require_usable()
            places = [
                place
                for place, found in enumerate(clips.measures)
                if (found.sample_rate or 0) <= (model.saved.sample_rate or 0)
            ]
            inputs = [[Recipe(model.trim, feature, ORIGINAL, ())] for feature in model.features]
            wanted = [(place, ORIGINAL) for place in places]
            values = clips.values(inputs, wanted, self.device) if wanted else []
        parts = {
            place: [list(rows)]
            for place, rows in zip(places, zip(*values, strict=True), strict=True)
            if model.hears_all(clips.measures[place].trimmed_duration or 0, rows)
        }
        # Audio at a higher rate, or longer than the networks hear, has rows of this model's own.
        for place, source in enumerate(clips.sources):
            if place not in parts:
                audio = next(read_clips([source]))[1] if isinstance(source, Clip) else source
                if not isinstance(audio, Audio):
                    raise audio
                parts[place] = model.prepare(audio.samples, audio.sample_rate)
        chances = model.predict_parts([parts[place] for place in sorted(parts)]).astype(float)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a folder like the pipeline's models/<experiment>, in place of an earlier model."""
        check_is_fitted(self)
        saved, old = self.model_.saved, list(Path(folder).glob("*"))
        is_model = Path(folder, "model.json") in old
        own = ("model.json", "README.md", "*-seed*.safetensors") if is_model else ()
        if Path(folder).is_file() or not all(any(map(file.match, own)) for file in old):
            raise EmodscError(f"{folder} holds other files. Choose a new folder.")
        with replacing(Path(folder).resolve()) as temporary:
            temporary.mkdir()
            for file, content in self._weights.items():
                (temporary / file).write_bytes(content)
            write_checked(temporary, saved)
            write_model_card(temporary, Path(folder).resolve().name, saved, [])
            for each in old:
                each.unlink()


def _one_fold(catalog: pl.DataFrame, classes: list[str], validation: float) -> Dataset:
    """Validate on some speakers, or on some clips if there are under three speakers."""
    if not 0 <= validation < 1:
        raise EmodscError(f"validation is {validation}. Give a share from 0 to under 1.")
    marks = np.full((1, catalog.height), MARKS["train"], np.uint8)
    catalog = with_recordings(catalog)
    groups = inner_groups(catalog, least=3).to_numpy()
    splitter = GroupShuffleSplit(20, test_size=validation, random_state=0)
    for train, held_out in splitter.split(groups, groups=groups) if validation else ():
        if catalog["label"][train].n_unique() == len(classes):
            marks[0, held_out] = MARKS["validation"]
            break
    return Dataset(
        folds=Folds.of(catalog, marks),
        classes=classes,
        corpora=[CORPUS],
        absent=[],
        label_map={CORPUS: {each.lower(): each for each in classes}},
        split_by="speaker",
        protocol="none, since it learnt from all the clips given",
        class_weights=True,
        notes=[],
    )
