"""From a table of paths, labels and speakers to audited scores."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from emodsc.api.clips import Clips, Source, as_sources, places_of
from emodsc.api.result import CrossValidation
from emodsc.api.settings import CORPUS, Setup, as_catalog, as_names
from emodsc.audio.clips import Clip
from emodsc.core.errors import EmodscError, suggest
from emodsc.core.folders import UserFiles
from emodsc.core.progress import Progress, progress_bars
from emodsc.core.settings import explained
from emodsc.core.workers import run_in_kept_pool
from emodsc.corpora.headings import HEADINGS, UNREAD
from emodsc.corpora.tables import column_places, plain_heading
from emodsc.dataset.build import build_dataset
from emodsc.dataset.catalog import usable
from emodsc.dataset.cataloguing import find_takes
from emodsc.dataset.duplicates import with_duplicate_reasons
from emodsc.dataset.groups import joined, with_recordings
from emodsc.dataset.settings import DatasetSettings
from emodsc.inference.device import choose_device
from emodsc.inference.predict import predict_rows
from emodsc.training.fit import fit_run

_FOLDS = 5


def cross_validate(
    table: Any,
    model: Any = "probe",
    features: Any = None,
    *,
    folds: int | str | None = None,
    split: str | Mapping[str, Any] | None = None,
    balance: str | Mapping[str, Any] = "weights",
    augment: Any = None,
    train: Mapping[str, Any] | None = None,
    trim: bool | str | Mapping[str, Any] = True,
    columns: Mapping[str, str] | None = None,
    ignore_columns: Sequence[str] = (),
    device: str = "cpu",
    progress: bool = True,
) -> CrossValidation:
    """Score a model on unseen speakers, by default in five folds.

    `table` is a pandas or polars table, whose headings are found as in a corpus's table. The other
    arguments are as in params.yaml. Clips that cannot be used are left out, and listed.
    """
    given = _columns(table, columns or {}, ignore_columns)
    setup = Setup.of(model, features, augment, train, trim)
    experiment, sources = setup.experiment, as_sources(given["path"], None)
    labels = as_names("label", given["label"], len(sources))
    speakers = as_names("speaker", given["speaker"], len(sources)) if "speaker" in given else None
    split = {"by": split} if isinstance(split, str) else dict(split or {})
    if not speakers and split.get("by", "speaker") == "speaker":
        raise EmodscError(
            'The table has no speakers to keep apart. Name their column, as in columns={"speaker": '
            '"who"}, or allow shared speakers with split="recording".'
        )
    if folds or not split.keys() & {"folds", "test", "test_speakers"}:
        split["folds"] = folds or min(_FOLDS, max(_group_count(sources, speakers, split), 2))
    if experiment.model.fitted_by == "solving":
        split.setdefault("validation", 0)
    # A data set's own labels are in lower case, and the user's may not be.
    classes = {f"class {n}": name for n, name in enumerate(sorted(set(map(str, labels))))}
    with explained("Settings"):
        settings = DatasetSettings(corpora=[CORPUS], labels=classes, split=split, balance=balance)
        if settings.split.views:
            raise ValueError("`split.views` needs a workspace. Use `augment`.")
    with progress_bars(progress), tempfile.TemporaryDirectory() as scratch:
        clips = Clips.read(sources, setup.trim)
        catalog = _without_copies(as_catalog(clips, labels, speakers), clips)
        if not usable(catalog).height:
            clips.require_usable()
        codes = {name: code for code, name in classes.items()}
        catalog = catalog.with_columns(source_label=pl.col("label").replace_strict(codes))
        present = set(usable(catalog)["source_label"])
        kept = {code: name for code, name in classes.items() if code in present}
        settings = settings.model_copy(update={"labels": kept})
        dataset = build_dataset("table", catalog.drop("label"), settings, UserFiles(), source="")
        rows = setup.rows(dataset, clips, ["train", "validation"], device)
        plan = list(product(range(len(dataset.folds)), experiment.train.seeds))
        bar = Progress("training", len(plan) * experiment.train.epochs)
        runs = [fit_run(experiment, rows, fold, seed, Path(scratch), bar) for fold, seed in plan]
        rows = setup.rows(dataset := dataset.as_scored(), clips, ["test"], device)
        answers = predict_rows(Path(scratch), runs, rows, choose_device(experiment.train.device))
    facts = {"path": [os.fspath(p) if isinstance(p, os.PathLike) else p for p in given["path"]]}
    facts |= {"speaker": speakers or [None] * len(labels), "label": labels}
    as_pandas = hasattr(table, "iloc")
    return CrossValidation(dataset, rows.task, answers, catalog, facts, sources, as_pandas)


def _group_count(sources: list[Source], speakers: list[Any] | None, split: dict[str, Any]) -> int:
    """How many folds there can be, if each needs speakers or recordings of its own."""
    places = places_of(sources)
    places = places if split.get("recordings") == "shared" else with_recordings(places)
    by_recording = split.get("by") == "recording" and "recording" in places
    names = range(len(sources)) if by_recording or not speakers else speakers
    return joined(places, pl.Series(map(str, names))).n_unique()


def _columns(table: Any, chosen: Mapping[str, str], ignore: Sequence[str]) -> dict[str, list[Any]]:
    if not hasattr(table, "columns"):
        raise EmodscError("Give a pandas or polars table, such as `pandas.read_csv(...)` returns.")
    wanted = {name: HEADINGS[name] for name in ("path", "label", "speaker")}
    if unknown := chosen.keys() - wanted.keys():
        raise EmodscError(f"columns: unknown key `{min(unknown)}`. {suggest(min(unknown), wanted)}")
    names = [each for each in table.columns if each not in ignore]
    headings = [plain_heading(str(each)) for each in names]
    places = column_places("The table", headings, wanted | {k: (v,) for k, v in chosen.items()})
    for name in ("path", "label", *chosen):
        if name not in places:
            raise EmodscError(
                f"The table has no column of {name}s among {', '.join(map(str, names))}. "
                f'Name it, as in columns={{"{name}": "..."}}.'
            )
    others = (each for place, each in enumerate(names) if place not in places.values())
    if unread := [each for each in others if UNREAD.fullmatch(plain_heading(str(each)))]:
        raise EmodscError(
            f"Each row is taken for a whole file with one label, which {unread} would change. "
            "If they mean nothing here, list them in `ignore_columns`."
        )
    return {name: list(table[names[place]]) for name, place in places.items()}


def _without_copies(catalog: pl.DataFrame, clips: Clips) -> pl.DataFrame:
    """Two copies of a take must not end up on both sides of a split."""
    in_files = zip(clips.sources, clips.measures, strict=True)
    takes = find_takes({s: m for s, m in in_files if isinstance(s, Clip)}, run_in_kept_pool)
    catalog = catalog.with_columns(take=pl.col("audio_hash").replace(takes))
    unique = with_duplicate_reasons(usable(catalog), "label")
    return pl.concat([unique, catalog.drop_nulls("excluded")]).sort("clip_id")
