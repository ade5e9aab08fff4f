"""What became of each clip of a data set's corpora, on its way from the catalog."""

from typing import Any

import polars as pl

from emodsc.dataset.catalog import exclusion_kind, usable
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.duplicates import with_duplicate_reasons
from emodsc.dataset.labels import judged

_REASON, _LABEL = pl.col("reason"), pl.col("label")


def account(dataset: Dataset, catalog: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return the clips that were there to be split and balanced, and what the card says of all.

    The steps are those of `build_dataset`, and each clip is lost at one of them or at none.
    """
    own = catalog.filter(pl.col("corpus").is_in(dataset.corpora))
    unusable = own.drop_nulls("excluded").with_columns(
        reason="are left out of the catalog: " + exclusion_kind()
    )
    clips = _with_ratings(own, dataset) if dataset.targets else _with_classes(own, dataset)
    compared = with_duplicate_reasons(clips.filter(_REASON.is_null()), "label")
    copies = compared.drop_nulls("excluded").with_columns(
        reason=pl.when(exclusion_kind() == "conflicting labels")
        .then(pl.lit("have the same audio as a clip of another corpus, under another label"))
        .otherwise(pl.lit("have the same audio as a clip of another corpus, which stays"))
    )
    pool = usable(compared)
    unused = pool.join(dataset.folds.clips, "clip_id", "anti").with_columns(
        reason=pl.when(pl.col("doubt").is_not_null())
        .then(pl.lit("have tied votes, and no fold trains on them"))
        .when(~_LABEL.is_in(_trained_classes(dataset).implode()))
        .then("are of " + _LABEL + ", which no fold trains on")
        .otherwise(pl.lit("are not kept by balancing"))
    )
    losses = [
        row
        for step in (unusable, clips.drop_nulls("reason"), copies, unused)
        for row in step.group_by("corpus", "reason").len().sort("corpus", "reason").rows()
    ]
    return pool, {
        "found": own.height,
        "losses": losses,
        "kept": dataset.folds.clips["clip_id"].n_unique(),
        "renamed": _renamed(pool),
    }


def _with_classes(own: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    return judged(own, dataset).with_columns(
        reason=pl.when(_LABEL.is_not_null())
        .then(None)
        .when(pl.col("clip_id").is_in(list(dataset.corrections)))
        .then(pl.lit("are dropped by `corrections`"))
        .otherwise(
            pl.col("doubt").fill_null(
                "are labelled " + pl.col("source_label") + ", which `labels` leaves out"
            )
        )
    )


def _with_ratings(own: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    lacks = [
        pl.when(pl.col(name).is_null()).then(pl.lit(f"have no rating of {name}"))
        for name in dataset.targets
    ]
    nothing = pl.lit(None, pl.String)
    return usable(own).with_columns(label=nothing, doubt=nothing, reason=pl.coalesce(lacks))


def _trained_classes(dataset: Dataset) -> pl.Series:
    return dataset.folds.clips["label"].filter(dataset.folds.ever_in("train")).unique()


def _renamed(pool: pl.DataFrame) -> list[tuple[Any, ...]]:
    """Return (own label, class, corpora, clips), whether by `labels`, votes or corrections."""
    changed = pool.filter(pl.col("source_label") != _LABEL).group_by("source_label", "label")
    corpora = pl.col("corpus").unique().sort().str.join(", ")
    return changed.agg(corpora, pl.len()).sort("label", "source_label").rows()
