"""What a data set holds, and where that could flatter a score."""

from typing import Any, NamedTuple

import polars as pl

from emodsc.dataset import build
from emodsc.dataset.agreement import agreement
from emodsc.dataset.audit import audit, kept_apart
from emodsc.dataset.catalog import has_stretches, shown
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import SPLITS
from emodsc.report.plots import Grid, binned_grid, count_grid, histograms
from emodsc.tasks.classes import uar

EXAMPLES = 10
_LONG_IN_MEDIANS = 10


class CorpusGuess(NamedTuple):
    """UAR of naming each clip's class from its corpus alone."""

    all_clips: float
    test: float
    chance: float


def composition(name: str, dataset: Dataset, catalog: pl.DataFrame) -> dict[str, Any]:
    audit(name, dataset.folds, dataset.split_by)
    pool = build.pool(dataset, catalog)
    rows = dataset.folds.rows(0).with_columns(pl.col("gender").fill_null("not stated"))
    speakers = rows.drop_nulls("speaker").sort("gender").unique(["split", "speaker"], keep="first")
    # Corpora with the same speakers count under one name.
    speakers = speakers.with_columns(corpus=pl.col("speaker").str.split("/").list.first())
    return {
        "name": name,
        "dataset": dataset,
        "folds": len(dataset.folds),
        "clips": count_grid(rows, "corpus", "split", SPLITS),
        "speakers": count_grid(speakers, "corpus", "split", SPLITS),
        "recordings": _recordings(rows, pool) if has_stretches(pool) else None,
        "genders": count_grid(speakers, "gender", "split", SPLITS),
        "durations": histograms(pool["duration"], pool["trimmed_duration"]),
        "hours": [pool[column].sum() / 3600 for column in ("duration", "trimmed_duration")],
        "long": long_clips(pool),
        "ratings": {name: binned_grid(rows, "corpus", name) for name in dataset.targets},
        **(_by_class(pool, rows) if dataset.classes else {}),
        "agreement": agreement(catalog, dataset.corpora, dataset.label_map),
        "apart": kept_apart(dataset),
    }


def _recordings(rows: pl.DataFrame, pool: pl.DataFrame) -> Grid:
    files = rows.join(pool["clip_id", "path"], "clip_id").unique(["corpus", "split", "path"])
    return count_grid(files, "corpus", "split", SPLITS)


def _by_class(pool: pl.DataFrame, rows: pl.DataFrame) -> dict[str, Any]:
    classes = pool["label"].unique().sort().to_list()
    return {
        "before": count_grid(pool, "corpus", "label", classes),
        "after": count_grid(rows.unique("clip_id"), "corpus", "label", classes),
        "training": count_grid(rows.filter(split="train"), "corpus", "label", classes),
        "dominant": dominant_speakers(rows),
        "guess": corpus_guess(rows),
    }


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


def corpus_guess(rows: pl.DataFrame) -> CorpusGuess:
    tested = _guess_uar(rows.filter(split="train"), rows.filter(split="test"))
    return CorpusGuess(_guess_uar(rows, rows), tested, 1 / rows["label"].n_unique())


def _guess_uar(seen: pl.DataFrame, scored: pl.DataFrame) -> float:
    """For each corpus, guess the class of which it supplies the largest share."""
    counts = seen.group_by("corpus", "label").len()
    shares = counts.with_columns(pl.col("len") / pl.col("len").sum().over("label"))
    ranked = shares.sort("len", "label")
    guesses = dict(ranked["corpus", "label"].rows())
    guess = pl.col("corpus").replace_strict(guesses, default=ranked["label"][-1])
    tally = scored.group_by("label").agg(right=(guess == pl.col("label")).sum(), clips=pl.len())
    return float(uar(*tally.sort("label")["right", "clips"].to_numpy().T))
