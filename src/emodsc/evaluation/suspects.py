"""Likely wrong labels: those that a model which never heard the clip finds least likely."""

from collections.abc import Sequence

import numpy as np
import polars as pl


def rank_suspects(classes: Sequence[str], predictions: pl.DataFrame) -> pl.DataFrame:
    """Return `clip_id`, `label`, `suggestion` and `score` of each clip, the most doubtful first.

    The score is 1 minus the label's probability, and the suggestion the likeliest other class.
    """
    # A validation clip has chosen the epoch and the temperature, so it counts only if never tested.
    is_test = pl.col("split") == "test"
    rows = predictions.filter(is_test | ~is_test.any().over("clip_id"))
    clips = rows.select("clip_id", "label").unique("clip_id").sort("clip_id")
    places = rows["clip_id"].rank("dense").to_numpy() - 1
    chances = np.zeros((clips.height, len(classes)))
    np.add.at(chances, places, rows["probabilities"].to_numpy())
    chances /= chances.sum(axis=1, keepdims=True)
    is_label = clips["label"].to_numpy()[:, None] == np.array(classes)
    return clips.with_columns(
        suggestion=pl.Series(classes).gather(np.where(is_label, -1, chances).argmax(axis=1)),
        score=1 - chances[is_label],
    ).sort(-pl.col("score"), "clip_id")
