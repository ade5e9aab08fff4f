"""Keyword arguments as the settings that params.yaml would give."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from pydantic import FiniteFloat, TypeAdapter

from emodsc.api.clips import Clips, clip_id, places_of
from emodsc.api.extract import as_features, as_trim
from emodsc.audio.trim import Trim
from emodsc.augment.base import pinner
from emodsc.augment.registry import TRANSFORMS
from emodsc.augment.views import View, expand
from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.core.settings import explained
from emodsc.corpora.base import SCALES
from emodsc.corpora.clips import alike_names
from emodsc.dataset.dataset import Dataset
from emodsc.features.registry import FEATURES
from emodsc.inference.rows import Rows
from emodsc.store.recipe import Recipe
from emodsc.tasks.kinds import Kind
from emodsc.training.settings import Experiment

CORPUS = "own"


@dataclass(frozen=True)
class Setup:
    experiment: Experiment
    trim: Trim
    views: list[View]
    inputs: list[list[Recipe]]
    """For each feature, a recipe for each stored view, the original first."""

    @classmethod
    def of(
        cls,
        model: Any,
        features: Any,
        augment: Any,
        train: Any,
        trim: Any,
        kind: Kind,
        adapt: Any = None,
    ) -> "Setup":
        if hasattr(model, "get_params"):
            own = type(model)
            model = {"model": f"{own.__module__}:{own.__name__}", **model.get_params(deep=False)}
        with explained("Settings"):
            experiment = Experiment(
                dataset=CORPUS, model=model, augment=augment, train=train, adapt=adapt
            )
            experiment = experiment.suited_to(kind)
            chosen = as_features(features or experiment.inputs)
            experiment.model.check_inputs(chosen)
            experiment = experiment.on(list(map(FEATURES.describe, chosen)))
            views = list(expand(experiment.augment, lambda n: TRANSFORMS.create({"transform": n})))
            experiment.check_views(views)
        pin, trimming = pinner(UserFiles()), as_trim(trim)
        stored = {view.stored: tuple(map(pin, view.steps)) for view in views}
        inputs = [[Recipe(trimming, each, *view) for view in stored.items()] for each in chosen]
        return cls(experiment, trimming, views, inputs)

    def rows(self, dataset: Dataset, clips: Clips, splits: list[str], device: str) -> Rows:
        def load(wanted: list[tuple[str, str]]) -> list[tuple[Any, float]]:
            values = clips.values(inputs, [(int(id_), view) for id_, view in wanted], device)
            return [(v, each[0].feature.padding) for v, each in zip(values, inputs, strict=True)]

        # Only training rows are augmented.
        count = None if "train" in splits else 1
        inputs = [recipes[:count] for recipes in self.inputs]
        return Rows(dataset, {v.name: v.describe() for v in self.views[:count]}, load, splits)


def as_names(kind: str, given: Iterable[Any], count: int) -> list[Any]:
    """Return labels or speakers as plain values, which must be given and clearly distinct."""
    values = np.asarray(given if hasattr(given, "__array__") else list(given), object).ravel()
    names = [each.item() if isinstance(each, np.generic) else each for each in values]
    if len(names) != count:
        raise EmodscError(f"There are {count:,} clips and {len(names):,} {kind}s.")
    spellings: dict[str, dict[str, None]] = defaultdict(dict)
    for place, name in enumerate(names):
        if not isinstance(name, str | int | float) or name != name or not str(name).strip():
            raise EmodscError(f"Row {place} has {name!r} for its {kind}. Fill it in, or remove it.")
        if kind == "label" and isinstance(name, float) and not name.is_integer():
            raise EmodscError(
                f"Row {place} has {name} for its label, which looks like a scale. Use "
                "`EmotionRegressor` or `targets`, or name the classes."
            )
        spellings[str(name).strip().casefold()][repr(name)] = None
    if alike := next((each for each in spellings.values() if len(each) > 1), None):
        raise EmodscError(f"The {kind}s {' and '.join(alike)} may be one. Write them alike.")
    return names


def as_ratings(name: str, given: Iterable[Any]) -> list[float | None]:
    """Return None for a blank."""
    number = TypeAdapter(FiniteFloat)
    ratings: list[float | None] = []
    for place, each in enumerate(given):
        if str(each).strip().lower() in ("", "nan", "none", "<na>"):
            ratings.append(None)
            continue
        try:
            ratings.append(number.validate_python(each))
        except ValueError:
            raise EmodscError(f"Row {place} has {each!r} for its {name}. Give a number.") from None
    return ratings


def as_catalog(
    clips: Clips, truth: Mapping[str, list[Any]], speakers: list[Any] | None
) -> pl.DataFrame:
    """Return the columns of a catalog that splitting and training read.

    `truth` has `label`, or some scales.
    """
    count, scales = len(clips.sources), {name: truth[name] for name in SCALES if name in truth}
    named = [f"{CORPUS}/{each}" for each in speakers] if speakers else None
    if faults := [*alike_names((name, "the table") for name in dict.fromkeys(named or ()))]:
        raise EmodscError("\n".join(faults))
    texts: dict[str, list[Any]] = {
        "clip_id": list(map(clip_id, range(count))),
        "label": list(map(str, truth["label"])) if "label" in truth else [None] * count,
        "speaker": named or [None] * count,
        "excluded": [each.excluded for each in clips.measures],
        "audio_hash": [each.audio_hash for each in clips.measures],
    }
    return pl.DataFrame(texts, dict.fromkeys(texts, pl.String)).with_columns(
        *places_of(clips.sources),
        **dict.fromkeys(("gender", "emotion", "given_split"), pl.lit(None, pl.String)),
        **{name: pl.Series(each, dtype=pl.Float64) for name, each in scales.items()},
        corpus=pl.lit(CORPUS),
        take="audio_hash",
        sample_rate=pl.Series([each.sample_rate for each in clips.measures], dtype=pl.Int32),
    )
