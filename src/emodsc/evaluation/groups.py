"""UAR and accuracy of any grouping of predictions."""

from typing import Any

import polars as pl


def group_scores(predictions: pl.DataFrame, *keys: str) -> list[dict[str, Any]]:
    """Return the keys, `uar`, `accuracy` and `clips` of each group, averaged over seeds."""
    right = (pl.col("label") == pl.col("predicted")).sum()
    seeds = pl.col("seed").n_unique()
    classes = predictions.group_by(*keys, "label").agg(right=right, rows=pl.len(), seeds=seeds)
    scores = {
        "uar": (pl.col("right") / pl.col("rows")).sort().mean().round(6),
        "accuracy": (pl.col("right").sum() / pl.col("rows").sum()).round(6),
        "clips": (pl.col("rows") // pl.col("seeds")).sum(),
    }
    return classes.group_by(keys).agg(**scores).sort(keys).to_dicts()
