"""Scores of predictions: pooled over folds, then averaged over seeds."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_fscore_support

from emodsc.evaluation.calibration import calibration_error
from emodsc.evaluation.groups import group_scores
from emodsc.evaluation.intervals import MIN_SPEAKERS, Tally, margin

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


def split_scores(predictions: pl.DataFrame, trained: list[str]) -> dict[str, Any]:
    classes, tally = class_scores(predictions), Tally.of(predictions)
    scores: dict[str, Any] = overall_scores(classes)
    if (half := margin(tally, "uar")) is None:
        scores["interval"] = f"none: fewer than {MIN_SPEAKERS} named speakers"
    else:
        scores |= {
            "uar_low": max(scores["uar"] - half, 0.0),
            "uar_high": min(scores["uar"] + half, 1.0),
        }
    by = {
        k: [row["uar"] for row in group_scores(predictions, k)] for k in ("seed", "fold", "corpus")
    }
    scores |= {
        f"uar_{k}_deviation": float(np.std(by[k], ddof=1)) for k in ("seed", "fold") if by[k][1:]
    }
    scores["corpus_mean_uar"] = float(np.mean(by["corpus"]))
    for prefix in ("", "raw_"):
        if (column := f"{prefix}confidence") in predictions:
            scores[f"{prefix}calibration_error"] = calibration_error(predictions, column)
    scores["clips"] = sum(each["clips"] for each in classes)
    scores["speakers"] = predictions["speaker"].drop_nulls().n_unique()
    if len(classes) < len(trained):
        scores["scored_classes"] = ", ".join(each["class"] for each in classes)
    return rounded(scores)


def rounded(scores: dict[str, Any]) -> dict[str, Any]:
    return {k: round(v, _DIGITS) if isinstance(v, float) else v for k, v in scores.items()}
