"""How far raters agree, and the ratings that a data set keeps to score them by."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from emodsc.corpora.base import SCALES
from emodsc.dataset.catalog import RATINGS, completed, usable
from emodsc.dataset.dataset import LabelMap


def alpha(units: pl.Series, values: pl.Series) -> float | None:
    """Return Krippendorff's alpha: nominal for text, interval for numbers.

    None if no unit has two values, or all are the same.
    """
    unit, value = pl.col("unit"), pl.col("value")
    rows = pl.DataFrame({"unit": units, "value": values}).drop_nulls()
    rows = rows.filter(pl.len().over(unit) > 1)
    if rows["value"].n_unique() < 2:
        return None
    count = pl.len().cast(pl.Float64)
    # The sum of the squared distances of all ordered pairs, without listing the pairs.
    if values.dtype.is_numeric():
        distances = 2 * count**2 * value.var(ddof=0)
    else:
        distances = count**2 - value.unique_counts().cast(pl.Float64).pow(2).sum()
    per_value = (distances / (count - 1)).alias("distance")
    observed = rows.group_by(unit, maintain_order=True).agg(per_value)["distance"].sum()
    return float(1 - observed / rows.select(per_value).item())


def agreement(catalog: pl.DataFrame, corpora: Sequence[str], label_map: LabelMap) -> list[Any]:
    """Return (corpus, what is rated, clips, ratings, alpha), with disputed clips still in."""
    clips = completed(usable(catalog)).filter(pl.col("corpus").is_in(corpora))
    rated = _each_rating(clips, label_map)
    rated = rated.with_columns(label=pl.coalesce("class", "label")).sort("corpus", "clip_id")
    found = []
    for (corpus,), own in rated.group_by("corpus", maintain_order=True):
        for name in ("label", *SCALES):
            rows = own.drop_nulls(name).filter(pl.len().over("clip_id") > 1)
            if rows.height:
                ids = rows["clip_id"]
                found.append((corpus, name, ids.n_unique(), len(ids), alpha(ids, rows[name])))
    return found


def with_kept_ratings(
    clips: pl.DataFrame, label_map: LabelMap, targets: Sequence[str] = ()
) -> pl.DataFrame:
    """Replace `ratings` by those of the classes or of `targets`, as JSON, where a clip has two."""
    columns = list(targets) or ["label"]
    rated = _each_rating(clips, label_map).with_columns(label="class").drop_nulls(columns)
    listed = pl.struct(columns).struct.json_encode().sort().str.join(",")
    kept = rated.filter(pl.len().over("clip_id") > 1).group_by("clip_id")
    ratings = kept.agg(ratings=listed).with_columns(ratings="[" + pl.col("ratings") + "]")
    clips = clips.drop("ratings")
    return clips.join(ratings, "clip_id", "left", maintain_order="left") if len(ratings) else clips


def kept_ratings(clips: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each rating of a data set's clips: `clip_id`, and `label` or scales."""
    rated = clips.select("clip_id", pl.col("ratings").str.json_decode(RATINGS)).drop_nulls()
    rows = rated.explode("ratings").unnest("ratings")
    return rows.select(each for each in rows if each.count() or each.name == "clip_id")


def _each_rating(clips: pl.DataFrame, label_map: LabelMap) -> pl.DataFrame:
    rows = clips.select("clip_id", "corpus", "ratings").drop_nulls()
    classes = pl.DataFrame(
        [(corpus, *pair) for corpus, pairs in label_map.items() for pair in pairs.items()],
        schema=dict.fromkeys(["corpus", "label", "class"], pl.String),
        orient="row",
    )
    rows = rows.explode("ratings").unnest("ratings")
    return rows.join(classes, ["corpus", "label"], "left", maintain_order="left")
