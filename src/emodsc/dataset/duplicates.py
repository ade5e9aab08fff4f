"""What becomes of clips that are the same take."""

import polars as pl

from emodsc.dataset.catalog import is_built_in


def with_duplicate_reasons(clips: pl.DataFrame, label: str, *within: str) -> pl.DataFrame:
    """Set `excluded`: of a take with one label the best copy stays, and with two labels none."""
    take, clip = ("take", *within), pl.col("clip_id")
    lossy = ~pl.col("path").str.contains(r"(?i)\.(wave?|w64|rf64|aif[fc]?|au|sph|flac)$")
    # The owners' copy has the true speaker.
    preference = [~is_built_in(clips), lossy, -pl.col("sample_rate"), clip]
    first, last = clip.first().over(take), clip.last().over(take)
    other = pl.when(clip == first).then(last).otherwise(first)
    identical = pl.col("audio_hash") == pl.col("audio_hash").first().over(take)
    return clips.sort(preference).with_columns(
        excluded=pl.when(pl.col(label).n_unique().over(take) > 1)
        .then("conflicting labels: the same audio as " + other)
        .when(clip == first)
        .then(None)
        .when(identical)
        .then("duplicate: the same audio as " + first)
        .otherwise("near-duplicate: the same take as " + first)
    )
