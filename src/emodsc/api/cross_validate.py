"""From a table of paths, labels or scales, and speakers to audited scores."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Literal

import polars as pl

from emodsc.api.clips import Clips, Source, as_sources, places_of
from emodsc.api.result import CrossValidation
from emodsc.api.settings import CORPUS, Setup, as_catalog, as_names, as_ratings
from emodsc.audio.clips import Clip
from emodsc.core.errors import EmodscError, suggest
from emodsc.core.folders import UserFiles
from emodsc.core.progress import Progress, progress_bars
from emodsc.core.settings import explained
from emodsc.core.workers import run_in_kept_pool
from emodsc.corpora.base import SCALES
from emodsc.corpora.clips import stop_at
from emodsc.corpora.headings import HEADINGS, TableOptions
from emodsc.corpora.stretches import Stretch, channel_faults, frame_stretches
from emodsc.corpora.tables import column_places, plain_heading
from emodsc.dataset.build import build_dataset
from emodsc.dataset.catalog import RATINGS, usable
from emodsc.dataset.cataloguing import find_takes
from emodsc.dataset.duplicates import with_duplicate_reasons
from emodsc.dataset.groups import joined, with_recordings
from emodsc.dataset.settings import DatasetSettings
from emodsc.inference.device import choose_device
from emodsc.inference.predict import predict_rows
from emodsc.tasks.kinds import kind_of
from emodsc.training.fit import fit_run

_FOLDS = 5


def cross_validate(
    table: Any,
    model: Any = "probe",
    features: Any = None,
    *,
    targets: str | Sequence[str] = (),
    folds: int | str | None = None,
    split: str | Mapping[str, Any] | None = None,
    balance: str | Mapping[str, Any] = "weights",
    augment: Any = None,
    adapt: Literal["speaker", "standardise"] | None = None,
    train: Mapping[str, Any] | None = None,
    trim: bool | str | Mapping[str, Any] = True,
    columns: Mapping[str, str] | None = None,
    ignore_columns: Sequence[str] = (),
    time_unit: Literal["s", "ms"] | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> CrossValidation:
    """Score a model on unseen speakers, by default in five folds.

    `table` is a pandas or polars table, whose headings are found as in a corpus's table. The other
    arguments are as in params.yaml. Clips that cannot be used are left out, and listed.
    """
    with explained("Settings"):
        targets = DatasetSettings(corpora=[CORPUS], targets=targets).targets
    given = _columns(table, targets or ("label",), columns or {}, ignore_columns)
    setup = Setup.of(model, features, augment, train, trim, kind_of(targets), adapt)
    options = TableOptions(columns or {}, ignore_columns, time_unit=time_unit)
    stretches = frame_stretches({str(each): table[each] for each in table.columns}, options)
    experiment, sources = setup.experiment, _cut(as_sources(given["path"], None), stretches)
    truth: dict[str, list[Any]] = {name: as_ratings(name, given[name]) for name in targets}
    truth = truth or {"label": as_names("label", given["label"], len(sources))}
    speakers = as_names("speaker", given["speaker"], len(sources)) if "speaker" in given else None
    split = {"by": split} if isinstance(split, str) else dict(split or {})
    if not speakers and split.get("by", "speaker") == "speaker":
        raise EmodscError(
            'The table has no speakers to keep apart. Name their column, as in columns={"speaker": '
            '"who"}, or allow shared speakers with split="recording".'
        )
    if adapt and not speakers:
        raise EmodscError('`adapt` needs speakers. Name their column: columns={"speaker": "who"}.')
    if folds or not split.keys() & {"folds", "test", "test_speakers"}:
        split["folds"] = folds or min(_FOLDS, max(_group_count(sources, speakers, split), 2))
    if experiment.model.fitted_by == "solving":
        split.setdefault("validation", 0)
    with explained("Settings"):
        settings = DatasetSettings(corpora=[CORPUS], targets=targets, split=split, balance=balance)
        if settings.split.views:
            raise ValueError("`split.views` needs a workspace. Use `augment`.")
    with progress_bars(progress), tempfile.TemporaryDirectory() as scratch:
        clips = Clips.read(sources, setup.trim)
        catalog = as_catalog(clips, truth, speakers)
        catalog = _without_copies(_with_ratings(catalog, targets) if targets else catalog, clips)
        if not usable(catalog).height:
            clips.require_usable()
        if not targets:
            catalog, classes = _with_codes(catalog)
            settings = settings.model_copy(update={"labels": classes})
        dataset = build_dataset("table", catalog, settings, UserFiles(), source="")
        rows = setup.rows(dataset, clips, ["train", "validation"], device)
        plan = list(product(range(len(dataset.folds)), experiment.train.seeds))
        twins, folder = rows.standardised() if adapt == "standardise" else None, Path(scratch)
        bar = Progress("training", len(plan) * experiment.train.epochs * (1 + bool(twins)))
        runs = [fit_run(experiment, rows, *each, folder, bar) for each in plan]
        others = [
            fit_run(experiment, twins, fold, seed, folder, bar, name=f"standardised fold {fold}")
            for fold, seed in plan
            if twins
        ]
        rows = setup.rows(dataset := dataset.as_scored(), clips, ["test"], device)
        answers = predict_rows(
            folder, runs, rows, choose_device(experiment.train.device), adapt, others
        )
    facts = {"path": [os.fspath(p) if isinstance(p, os.PathLike) else p for p in given["path"]]}
    facts |= dict(zip(Stretch._fields, map(list, zip(*stretches, strict=True)), strict=False))
    facts |= {"speaker": speakers or [None] * len(sources), **truth}
    as_pandas = hasattr(table, "iloc")
    return CrossValidation(dataset, rows.task, answers, catalog, facts, sources, as_pandas, adapt)


def _group_count(sources: list[Source], speakers: list[Any] | None, split: dict[str, Any]) -> int:
    """How many folds there can be, if each needs speakers or recordings of its own."""
    places = places_of(sources)
    places = places if split.get("recordings") == "shared" else with_recordings(places)
    by_recording = split.get("by") == "recording" and "recording" in places
    names = range(len(sources)) if by_recording or not speakers else speakers
    return joined(places, pl.Series(map(str, names))).n_unique()


def _columns(
    table: Any, truth: Sequence[str], chosen: Mapping[str, str], ignore: Sequence[str]
) -> dict[str, list[Any]]:
    if not hasattr(table, "columns"):
        raise EmodscError("Give a pandas or polars table, such as `pandas.read_csv(...)` returns.")
    wanted = {name: HEADINGS.get(name, (name,)) for name in ("path", *truth, "speaker")}
    if unknown := chosen.keys() - (keys := [*wanted, *Stretch._fields, "duration"]):
        raise EmodscError(f"columns: unknown key `{min(unknown)}`. {suggest(min(unknown), keys)}")
    names = [each for each in table.columns if each not in ignore]
    headings = [plain_heading(str(each)) for each in names]
    places = column_places("The table", headings, wanted | {k: (v,) for k, v in chosen.items()})
    for name in ("path", *truth, *chosen):
        if name not in places:
            plural = name if name in SCALES else f"{name}s"
            raise EmodscError(
                f"The table has no column of {plural} among {', '.join(map(str, names))}. "
                f'Name it, as in columns={{"{name}": "..."}}.'
            )
    return {name: list(table[names[place]]) for name, place in places.items()}


def _cut(sources: list[Source], stretches: list[Stretch]) -> list[Source]:
    if not stretches:
        return sources
    if not all(isinstance(each, Clip) and not each.suffix for each in sources):
        raise EmodscError(
            "Times and channels place a clip in a file, and not every row has a path. Give paths, "
            "or list those columns in `ignore_columns`."
        )
    clips = [Clip(str(file[0]), *own) for file, own in zip(sources, stretches, strict=True)]
    stop_at("The table", channel_faults((f"row {row}", clip) for row, clip in enumerate(clips)))
    return [*clips]


def _with_ratings(catalog: pl.DataFrame, targets: Sequence[str]) -> pl.DataFrame:
    reasons = (pl.when(pl.col(name).is_null()).then(pl.lit(f"no {name}")) for name in targets)
    ratings = pl.Series([[row] for row in catalog.select(targets).to_dicts()], dtype=RATINGS)
    return catalog.with_columns(ratings=ratings, excluded=pl.coalesce("excluded", *reasons))


def _with_codes(catalog: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str]]:
    """A data set's own labels are in lower case, and the user's may not be."""
    codes = {name: f"class {n}" for n, name in enumerate(catalog["label"].unique().sort())}
    coded = catalog.with_columns(source_label=pl.col("label").replace_strict(codes))
    return coded.drop("label"), {codes[name]: name for name in usable(catalog)["label"].unique()}


def _without_copies(catalog: pl.DataFrame, clips: Clips) -> pl.DataFrame:
    """Two copies of a take must not end up on both sides of a split."""
    in_files = zip(clips.sources, clips.measures, strict=True)
    takes = find_takes({s: m for s, m in in_files if isinstance(s, Clip)}, run_in_kept_pool)
    catalog = catalog.with_columns(take=pl.col("audio_hash").replace(takes))
    unique = with_duplicate_reasons(usable(catalog), "label")
    return pl.concat([unique, catalog.drop_nulls("excluded")]).sort("clip_id")
