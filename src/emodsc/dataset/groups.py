"""What must stay together: the clips of a recording, and so all who speak in it."""

from collections.abc import Iterable

import polars as pl

from emodsc.dataset.catalog import STRETCH, has_stretches


def connected(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map each name in these pairs to the lowest one that a chain of pairs reaches."""
    parents: dict[str, str] = {}

    def root(key: str) -> str:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parent
        return key

    for pair in links:
        low, high = sorted(map(root, pair))
        parents[high] = low
    return {key: root(key) for key in list(parents)}


def with_recordings(clips: pl.DataFrame) -> pl.DataFrame:
    """If any file holds several of the clips, add `recording`: its path, and null for the rest."""
    if not has_stretches(clips):
        return clips
    recording = pl.when(pl.struct(*STRETCH).n_unique().over("path") > 1).then("path")
    marked = clips.with_columns(recording=recording)
    return marked if marked["recording"].count() else clips


def joined(clips: pl.DataFrame, names: pl.Series) -> pl.Series:
    """Given a name for each clip, give those that recordings link the lowest of them."""
    if "recording" not in clips:
        return names
    met = clips.select("recording", name=names).drop_nulls().unique()
    links = met.select("name", first=pl.col("name").min().over("recording"))
    return names.replace(connected(links.rows()))


def inner_groups(clips: pl.DataFrame, least: int) -> pl.Series:
    """Name what to hold out together from a model's own training clips.

    That is speakers with their recordings, if they make `least` groups. Else it is recordings,
    and in a single recording its speakers, or last its takes.
    """
    speakers = clips["speaker"].fill_null(clips["take"])
    recordings = joined(clips, clips["take"])
    choices = [(joined(clips, speakers), least), (recordings, 2), (speakers, least)]
    return next((groups for groups, n in choices if groups.n_unique() >= n), clips["take"])
