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
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.model_selection import GroupShuffleSplit
from sklearn.utils.validation import check_is_fitted

from emodsc.api.clips import Clips, Source, as_sources
from emodsc.api.extract import as_features, as_trim
from emodsc.api.settings import CORPUS, Setup, as_catalog, as_names, as_ratings
from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError
from emodsc.core.files import replacing
from emodsc.core.progress import Progress, progress_bars
from emodsc.corpora.base import SCALES
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import MARKS, Folds
from emodsc.dataset.groups import inner_groups, with_recordings
from emodsc.dataset.settings import ORIGINAL
from emodsc.inference.model import TrainedModel
from emodsc.inference.self_check import write_checked
from emodsc.models.card import write_model_card
from emodsc.store.recipe import Recipe
from emodsc.tasks.kinds import kind_of
from emodsc.tasks.scales import ccc, terms
from emodsc.training.fit import fit_run
from emodsc.training.summary import as_model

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


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """Any model of the pipeline. `model`, `augment`, `train` and `trim` are as in params.yaml.

    `features` are by default the model's own. A network keeps the share `validation` of the
    speakers to stop on, and a solved model needs none.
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

    def _fit(
        self,
        sources: list[Source],
        truth: dict[str, list[Any]],
        groups: Any,
        classes: list[Any],
        targets: list[str],
    ) -> None:
        kind = kind_of(targets)
        setup = Setup.of(self.model, self.features, self.augment, self.train, self.trim, kind)
        experiment = setup.experiment
        speakers = None if groups is None else as_names("speaker", groups, len(sources))
        with progress_bars(self.progress), tempfile.TemporaryDirectory() as scratch:
            clips = Clips.read(sources, setup.trim).require_usable()
            catalog, folder = as_catalog(clips, truth, speakers), Path(scratch)
            share = self.validation if experiment.model.fitted_by == "descent" else 0
            scales = [name for name in truth if name in SCALES]
            dataset = _one_fold(catalog, list(map(str, classes)), scales, share)
            rows = setup.rows(dataset, clips, ["train", "validation"], self.device)
            progress = Progress("training", len(experiment.train.seeds) * experiment.train.epochs)
            runs = [
                fit_run(experiment, rows, 0, s, folder, progress) for s in experiment.train.seeds
            ]
            inputs = [
                {k: each[0].describe()[k] for k in ("trim", "feature")} for each in setup.inputs
            ]
            saved = as_model(dataset, runs, inputs, catalog)
            replace(saved, classes=classes, targets=targets).write(folder)
            self.model_ = TrainedModel(folder, experiment.train.device)
            self._weights = {f: (folder / f).read_bytes() for run in runs for f in run.files}

    def _answers(self, X: Any, speakers: Any = None) -> NDArray[np.float64]:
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
        others = [place for place in range(len(clips.sources)) if place not in parts]
        for place, audio in clips.audio(others):
            parts[place] = model.prepare(audio.samples, audio.sample_rate)
        return model.predict_parts([parts[place] for place in sorted(parts)], speakers).astype(
            float
        )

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


class EmotionClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    __doc__ = _Estimator.__doc__

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` are the speakers, which all choices made inside the fit then keep apart.

        Each class counts the same.
        """
        sources = as_sources(X, self.sample_rate)
        labels = as_names("label", y, len(sources))
        if len(classes := sorted(set(labels), key=lambda c: (isinstance(c, str), c))) < 2:
            raise EmodscError("There is only one class, and a model needs two.")
        self._fit(sources, {"label": labels}, groups, classes, [])
        self.classes_ = np.array(classes, object if len(set(map(type, classes))) > 1 else None)
        return self

    def predict_proba(self, X: Any, speakers: Any = None) -> NDArray[np.float64]:
        """Return the calibrated probability of each of `classes_`, shape (clips, classes).

        With a speaker for each clip, or one for all, a probe adapts to each one's other clips.
        """
        chances = self._answers(X, speakers)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict(self, X: Any, speakers: Any = None) -> NDArray[Any]:
        best = self.predict_proba(X, speakers).argmax(axis=1)
        return np.asarray(self.classes_[best])


class EmotionRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    __doc__ = _Estimator.__doc__

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`y` is a column of ratings, or a table of up to three, whose headings name the scales."""
        sources = as_sources(X, self.sample_rate)
        ratings = _as_scales(y, len(sources))
        if constant := [name for name, each in ratings.items() if len(set(each)) < 2]:
            raise EmodscError(f"All clips have the same {constant[0]}. There is nothing to learn.")
        # A data set has a column for each of SCALES, and the user's names may be others.
        spare = (name for name in SCALES if name not in ratings)
        truth = {name if name in SCALES else next(spare): each for name, each in ratings.items()}
        self._fit(sources, truth, groups, [], list(ratings))
        self.targets_, self._is_flat = list(ratings), np.ndim(y) == 1
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return ratings in the units and the shape of `y`."""
        ratings = self._answers(X)
        return ratings[:, 0] if self._is_flat else ratings

    def score(self, X: Any, y: Any) -> float:
        """Return the mean CCC of the scales."""
        predicted = self._answers(X)
        ratings = _as_scales(y, len(predicted))
        if len(ratings) != len(self.targets_):
            raise EmodscError(f"Give `y` a column for each of {', '.join(self.targets_)}.")
        names = self.targets_ if {*ratings} == {*self.targets_} else ratings
        actual = np.array([ratings[name] for name in names]).T
        return float(ccc(terms(actual, predicted).sum(axis=0)).mean())


def _as_scales(y: Any, count: int) -> dict[str, list[Any]]:
    values = np.asarray(y, object)
    columns = np.atleast_2d(values.T)
    if columns.ndim > 2 or columns.shape[1] != count or not 0 < len(columns) <= len(SCALES):
        raise EmodscError(
            f"`y` has shape {values.shape}. Give a row for each of the {count:,} clips, "
            f"with 1 to {len(SCALES)} scales."
        )
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len({name for name in names if name and isinstance(name, str)}) != len(columns):
        names = [f"scale{place}" for place in range(len(columns))]
    ratings = {name: as_ratings(name, each) for name, each in zip(names, columns, strict=True)}
    for name, each in ratings.items():
        if None in each:
            raise EmodscError(f"Row {each.index(None)} has no {name}. Fill it in, or remove it.")
    return ratings


def _one_fold(
    catalog: pl.DataFrame, classes: list[str], targets: list[str], validation: float
) -> Dataset:
    """Validate on some speakers, or on some clips if there are under three speakers."""
    if not 0 <= validation < 1:
        raise EmodscError(f"validation is {validation}. Give a share from 0 to under 1.")
    marks = np.full((1, catalog.height), MARKS["train"], np.uint8)
    catalog = with_recordings(catalog)
    groups = inner_groups(catalog, least=3).to_numpy()
    splitter = GroupShuffleSplit(20, test_size=validation, random_state=0)
    for train, held_out in splitter.split(groups, groups=groups) if validation else ():
        varies = all(catalog[name][train].n_unique() > 1 for name in targets)
        if varies and catalog["label"][train].drop_nulls().n_unique() == len(classes):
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
        targets=targets,
    )
