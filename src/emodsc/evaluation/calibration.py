"""How far a model's confidence can be believed."""

import numpy as np
import polars as pl

_BINS = 10


def calibration_error(predictions: pl.DataFrame, confidence: str) -> float:
    """Return the mean gap between confidence and accuracy over ten bins, averaged over seeds."""
    errors = []
    for rows in predictions.partition_by("seed"):
        sure = rows[confidence].to_numpy().astype(float)
        right = (rows["label"] == rows["predicted"]).to_numpy()
        gaps = np.bincount(np.minimum(sure * _BINS, _BINS - 1).astype(int), sure - right)
        errors.append(np.abs(gaps).sum() / len(sure))
    return float(np.mean(errors))
