"""What lies behind the headline: breakdowns, curves and mistakes."""

from typing import Any

import polars as pl

from emodsc.dataset.dataset import Dataset
from emodsc.evaluation.groups import group_scores
from emodsc.models.saved import SavedModel

_MISTAKES = 10


def breakdowns(
    tested: pl.DataFrame, every_view: pl.DataFrame, dataset: Dataset
) -> list[dict[str, Any]]:
    groups = [
        _named(kind, row.pop(kind), row)
        for kind in ("corpus", "gender", "speaker", "fold", "seed", "view")
        for row in group_scores((every_view if kind == "view" else tested).drop_nulls(kind), kind)
    ]
    if dataset.split_by == "matrix":
        trained = pl.col("corpus").unique().sort().str.join("+").alias("trained_on")
        folds = dataset.rows.filter(split="train").group_by("fold").agg(trained)
        for row in group_scores(tested.join(folds, on="fold"), "trained_on", "corpus"):
            groups.append(_named("matrix", f"{row['trained_on']} to {row['corpus']}", row))
    return groups


def _named(kind: str, name: object, scores: dict[str, Any]) -> dict[str, Any]:
    return {"group": f"{kind} {name}", "kind": kind, "name": str(name), **scores}


def mean_curve(runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each epoch's mean over the runs that reached it."""
    epochs = pl.DataFrame(
        [each for run in runs for each in run["history"]], infer_schema_length=None
    )
    return epochs.group_by("epoch").agg(pl.all().sort().mean().round(6)).sort("epoch").to_dicts()


def for_page(tested: pl.DataFrame, saved: SavedModel) -> dict[str, Any]:
    wrong = tested.filter(pl.col("label") != pl.col("predicted"))
    wrong = wrong.sort(-pl.col("confidence"), "clip_id", "seed").unique(
        "clip_id", keep="first", maintain_order=True
    )
    return {
        "model": saved.runs[0]["model"]["model"],
        "parameters": saved.runs[0]["parameters"],
        "classes": saved.classes,
        "confusion": tested.group_by("label", "predicted").len().sort("label", "predicted").rows(),
        "mistakes": wrong.head(_MISTAKES)
        .select("clip_id", "label", "predicted", "confidence")
        .rows(),
    }
