"""Scales in place of classes: each clip's target is the mean of its raters."""

import numpy as np
import polars as pl

from emodsc.dataset.catalog import usable
from emodsc.dataset.folds import MARKS, Folds


def rated(catalog: pl.DataFrame, targets: list[str]) -> pl.DataFrame:
    """Return the usable clips that have all these scales. Their `label` is null."""
    return usable(catalog).drop_nulls(targets).with_columns(label=pl.lit(None, pl.String))


def with_targets(clips: pl.DataFrame, targets: list[str], notes: list[str]) -> pl.DataFrame:
    for (corpus,), own in clips.sort("clip_id").group_by("corpus", maintain_order=True):
        for name in targets:
            if (lacking := own.filter(pl.col(name).is_null())).height == own.height:
                raise ValueError(
                    f"no clip of {corpus} has a rating of {name}. Give its table a column "
                    f"`{name}`, or change `targets` or `corpora`."
                )
            if lacking.height:
                notes.append(
                    f"Clips of {corpus} left out for lack of {name}: {lacking.height:,}, "
                    f"such as {lacking['clip_id'][0]}."
                )
        if not rated(own, targets).height:
            raise ValueError(f"no clip of {corpus} has all of {', '.join(targets)}. List fewer.")
    return rated(clips, targets)


def require_trainable(folds: Folds, targets: list[str]) -> None:
    values = folds.clips[targets].to_numpy()
    for fold, marks in enumerate(folds.marks):
        trained = values[marks == MARKS["train"]]
        if not len(trained) or MARKS["test"] not in marks:
            raise ValueError(
                f"fold {fold} needs training and test clips. Add clips, or change `split`."
            )
        if not (spreads := np.ptp(trained, axis=0)).all():
            raise ValueError(
                f"all training clips of fold {fold} have the same {targets[spreads.argmin()]}, "
                "so there is nothing to learn. Check the ratings, or change `targets`."
            )
