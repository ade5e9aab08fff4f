"""Scores of predictions: pooled over folds, then averaged over seeds."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_fscore_support

_MEASURES = ("precision", "recall", "f1")
_DIGITS = 6


def class_scores(predictions: pl.DataFrame) -> list[dict[str, Any]]:
    """Score each class that occurs in `label`. One that is never predicted has precision 0."""
    classes = predictions["label"].unique().sort().to_list()
    by_seed = [
        precision_recall_fscore_support(
            rows["label"].to_list(), rows["predicted"].to_list(), labels=classes, zero_division=0
        )
        for rows in predictions.partition_by("seed")
    ]
    return [
        {"class": name, **dict(zip(_MEASURES, scores, strict=True)), "clips": round(clips)}
        for name, (*scores, clips) in zip(classes, np.mean(by_seed, axis=0).T.tolist(), strict=True)
    ]


def overall_scores(classes: list[dict[str, Any]]) -> dict[str, float]:
    clips = [each["clips"] for each in classes]
    averages = {
        f"{kind}_{measure}": float(np.average([each[measure] for each in classes], weights=weights))
        for kind, weights in (("macro", None), ("weighted", clips))
        for measure in _MEASURES
    }
    return {"uar": averages["macro_recall"], "accuracy": averages["weighted_recall"], **averages}


def rounded(scores: dict[str, Any]) -> dict[str, Any]:
    return {k: round(v, _DIGITS) if isinstance(v, float) else v for k, v in scores.items()}
