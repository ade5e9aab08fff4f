"""What becomes of clips with identical audio."""

import polars as pl


def duplicate_reason(label: str) -> pl.Expr:
    """Give the reason to leave each clip out, or null: one label keeps one, two keep none."""
    first = pl.col("clip_id").min().over("audio_hash")
    last = pl.col("clip_id").max().over("audio_hash")
    other = pl.when(pl.col("clip_id") == first).then(last).otherwise(first)
    return (
        pl.when(pl.col(label).n_unique().over("audio_hash") > 1)
        .then("conflicting labels: the same audio as " + other)
        .when(pl.col("clip_id") != first)
        .then("duplicate: the same audio as " + first)
    )
