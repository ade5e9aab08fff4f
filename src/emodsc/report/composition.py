"""What a data set holds, and where that could flatter a score."""

import math
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from emodsc.dataset.agreement import agreement
from emodsc.dataset.audit import audit, kept_apart
from emodsc.dataset.catalog import has_stretches, shown
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import MARKS, SPLITS, Folds, Mask, numbered
from emodsc.report import plots
from emodsc.report.accounting import account
from emodsc.report.grids import Grid, binned_grid, count_grid, shaded
from emodsc.report.members import members
from emodsc.report.rendering import Plot
from emodsc.tasks.base import Array
from emodsc.tasks.classes import uar

EXAMPLES = 10
_LONG_IN_MEDIANS, _BINS = 10, 32


class CorpusGuess(NamedTuple):
    """UAR of naming each clip's class from its corpus alone."""

    all_clips: float
    test: float
    chance: float


def composition(name: str, dataset: Dataset, catalog: pl.DataFrame) -> dict[str, Any]:
    folds = dataset.folds
    audit(name, folds, dataset.split_by)
    pool, fates = account(dataset, catalog)
    rows = pl.concat(
        folds.clips.filter(folds.ever_in(split)).with_columns(split=pl.lit(split))
        for split in SPLITS
    )
    return {
        "name": name,
        "dataset": dataset,
        **fates,
        "folds": members(folds),
        "splits": _by_split(rows, pool),
        "durations": _durations(pool),
        "long": long_clips(pool),
        "ratings": {name: binned_grid(folds.clips, "corpus", name) for name in dataset.targets},
        **(_by_class(dataset, pool, rows) if dataset.classes else {}),
        "agreement": agreement(catalog, dataset.corpora, dataset.label_map),
        "apart": kept_apart(dataset),
    }


def _by_split(rows: pl.DataFrame, pool: pl.DataFrame) -> dict[str, Grid]:
    grids = {"Clips": count_grid(rows, "corpus", "split", SPLITS)}
    if "view" in rows:
        views = rows.with_columns(unit=pl.struct("clip_id", "view"))
        grids["Views of clips"] = count_grid(views, "corpus", "split", SPLITS, "unit")
    if has_stretches(pool):
        files = rows.join(pool["clip_id", "path"], "clip_id")
        grids["Recordings"] = count_grid(files, "corpus", "split", SPLITS, "path")
    named = rows.drop_nulls("speaker").with_columns(
        pl.min("gender").over("speaker").fill_null("not stated")
    )
    if named.height:
        grids["Speakers"] = count_grid(named, "corpus", "split", SPLITS, "speaker")
        grids["Speakers by gender"] = count_grid(named, "gender", "split", SPLITS, "speaker")
    return grids


def _durations(pool: pl.DataFrame) -> Plot:
    """The last bin takes the longest 1%, so that one long clip does not squeeze the others."""
    top, counts = math.ceil(np.quantile(pool["duration"].to_numpy(), 0.99)), {}
    for name, seconds in (("whole", pool["duration"]), ("trimmed", pool["trimmed_duration"])):
        label = f"{name}, {seconds.to_numpy().sum() / 3600:.2f} hours"
        counts[label] = np.histogram(seconds.clip(0, top), _BINS, (0, top))[0].tolist()
    return Plot(f"Clips by duration: {'; '.join(counts)}", plots.durations, counts, top)


def _by_class(dataset: Dataset, pool: pl.DataFrame, rows: pl.DataFrame) -> dict[str, Any]:
    folds, classes = dataset.folds, pool["label"].unique().sort().to_list()
    trained, ever = rows.filter(split="train"), ", in any fold" * (len(folds) > 1)
    grids = {
        "Before balancing": count_grid(pool, "corpus", "label", classes),
        "After balancing, all splits": count_grid(rows, "corpus", "label", classes),
        f"After balancing, training only{ever}": count_grid(trained, "corpus", "label", classes),
    }
    if len(folds) > 1:
        counts = _Counter(folds.clips)
        by_fold = [counts(marks == MARKS["train"]).sum(axis=0).tolist() for marks in folds.marks]
        numbers = map(str, range(len(folds)))
        cells = list(zip(numbers, shaded(by_fold), strict=True))
        grids["Training in each fold"] = Grid("Fold", "", dataset.classes, cells)
    return {"by_class": grids, "dominant": dominant_speakers(rows), "guess": corpus_guess(folds)}


def long_clips(pool: pl.DataFrame) -> dict[str, Any]:
    """A clip far longer than the rest is likely a whole session under one utterance's label."""
    median = pool.select(pl.col("duration").median()).item()
    found = pool.filter(pl.col("duration") > _LONG_IN_MEDIANS * median)
    longest = found.sort(-pl.col("duration"), "path", "start").head(EXAMPLES)
    return {
        "count": found.height,
        "times": _LONG_IN_MEDIANS,
        "median": median,
        "longest": longest.select(shown(longest), "label", "duration").rows(),
    }


def dominant_speakers(rows: pl.DataFrame) -> list[tuple[Any, ...]]:
    """Return (split, class, speaker, share) where one speaker has over half of a class."""
    counts = rows.group_by("split", "label", "speaker").len()
    shares = counts.with_columns(pl.col("len") / pl.col("len").sum().over("split", "label"))
    return shares.drop_nulls("speaker").filter(pl.col("len") > 0.5).sort("split", "label").rows()


def corpus_guess(folds: Folds) -> CorpusGuess:
    counts = _Counter(folds.clips)
    every = counts(np.ones(folds.clips.height, bool))
    tested = np.zeros((2, every.shape[1]))
    for marks in folds.marks:
        tested += _guessed(counts(marks == MARKS["train"]), counts(marks == MARKS["test"]))
    chance = 1 / every.shape[1]
    return CorpusGuess(float(uar(*_guessed(every, every))), float(uar(*tested)), chance)


class _Counter:
    """Counts some of the clips by corpus and class, quickly enough to do so for every fold."""

    def __init__(self, clips: pl.DataFrame) -> None:
        corpora, labels = numbered(clips, "corpus"), numbered(clips, "label")
        self._shape = corpora.max() + 1, labels.max() + 1
        self._cells = np.ravel_multi_index((corpora, labels), self._shape)

    def __call__(self, among: Mask) -> Array:
        counts = np.bincount(self._cells[among], minlength=math.prod(self._shape))
        return np.asarray(counts.reshape(self._shape))


def _guessed(seen: Array, scored: Array) -> Array:
    """Return each class's right guesses, and its clips.

    A corpus's guess is the class of which it supplies the largest share. An unseen one's is any.
    """
    shares = seen / seen.sum(axis=0).clip(1)
    guesses = np.where(seen.any(axis=1), shares.argmax(axis=1), seen.sum(axis=0).argmax())
    return np.stack([(scored * np.eye(seen.shape[1])[guesses]).sum(axis=0), scored.sum(axis=0)])
