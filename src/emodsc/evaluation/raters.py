"""What people score: each rater against the clip's other raters, beside the model."""

from typing import Any

import numpy as np
import polars as pl

from emodsc.dataset.agreement import kept_ratings
from emodsc.evaluation.score import rounded
from emodsc.tasks.base import Task


def rater_scores(task: Task, clips: pl.DataFrame, tested: pl.DataFrame) -> dict[str, Any]:
    """Score raters and model on the same clips, against the same others. Each clip counts once.

    `clips` are the data set's. The result is empty if no tested clip has two ratings.
    """
    if "ratings" not in clips:
        return {}
    ratings = kept_ratings(clips.unique("clip_id", maintain_order=True))
    if "label" in ratings:
        # A label that leads in no clip is no class, and no answer that the model could give.
        ratings = ratings.filter(pl.col("label").is_in(task.names))
    is_tested = pl.col("clip_id").is_in(tested["clip_id"].implode())
    ratings = ratings.filter(is_tested, pl.len().over("clip_id") > 1).with_row_index("rating")
    if not ratings.height:
        return {}
    if "label" in ratings:
        own = np.stack([ratings["label"] == name for name in task.names], axis=1)
        others = _majority_of_others(ratings)
    else:
        own = ratings.select(task.names).to_numpy()
        scales = pl.col(task.names)
        means = (scales.sum().over("clip_id") - scales) / (pl.len().over("clip_id") - 1)
        others = ratings.with_columns(means)
    # Where the others tie, each of their classes has a part in the rating's weight.
    weight = 1 / pl.len().over("rating") / pl.col("rating").n_unique().over("clip_id")
    others = others.with_columns(weight=weight)

    def measured(rows: pl.DataFrame) -> dict[str, Any]:
        return task.measures(rows["weight"].to_numpy() @ task.sums(rows))

    answers = task.answers(own[others["rating"].to_numpy()].astype(float))
    scores = {name: float(each) for name, each in measured(others.with_columns(**answers)).items()}
    seeds = [
        measured(others.join(rows.select("clip_id", *answers), "clip_id", maintain_order="left"))
        for rows in tested.partition_by("seed")
    ]
    model = {f"model_{name}": np.mean([each[name] for each in seeds]) for name in scores}
    counts = {"clips": ratings["clip_id"].n_unique(), "ratings": ratings.height}
    return rounded(counts | scores | model)


def _majority_of_others(ratings: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each rating and each class that leads without it."""
    counts = ratings.group_by("clip_id", "label").len("votes")
    rows = ratings.rename({"label": "own"}).join(counts, "clip_id")
    votes = pl.col("votes") - (pl.col("own") == pl.col("label"))
    rows = rows.filter(votes == votes.max().over("rating"))
    return rows.select("rating", "clip_id", "label").sort("rating", "label")
