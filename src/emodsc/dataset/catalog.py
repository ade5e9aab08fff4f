"""The catalog: a row for every clip of every audio file, with the reason if it is left out."""

from pathlib import Path

import polars as pl

from emodsc.audio.clips import Clip
from emodsc.core.parquet import read_frame, write_frame
from emodsc.corpora.base import SCALES
from emodsc.corpora.known import CORPORA

VERSION = 2
STRETCH = {"start": pl.Float64(), "end": pl.Float64(), "channel": pl.Int32()}
"""The columns that place a clip in its recording. They are null for a whole file."""
RATINGS = pl.List(
    pl.Struct({"rater": pl.String, "label": pl.String, **dict.fromkeys(SCALES, pl.Float64)})
)


def write_catalog(path: Path, catalog: pl.DataFrame) -> None:
    write_frame(path, catalog, VERSION)


def read_catalog(path: Path) -> pl.DataFrame:
    return completed(read_frame(path, 1, VERSION)[0])


def completed(clips: pl.DataFrame) -> pl.DataFrame:
    """Add the columns that whole files without raters lack, and each scale's mean over raters."""
    optional = STRETCH | {"ratings": RATINGS}
    lacking = {name: pl.lit(None, kind) for name, kind in optional.items() if name not in clips}
    ratings = pl.col("ratings").list
    means = {name: ratings.eval(pl.element().struct[name]).list.mean() for name in SCALES}
    return clips.with_columns(**lacking).with_columns(**means)


def has_stretches(clips: pl.DataFrame) -> bool:
    return any(clips[column].count() for column in STRETCH)


def shown(clips: pl.DataFrame) -> pl.Series:
    """Name each clip by its file, and by its place in that, as in `call.wav@1.5-3.0#1`."""
    names = [path + Clip(path, *rest).suffix for path, *rest in clips["path", *STRETCH].rows()]
    return pl.Series("path", names, pl.String)


def usable(catalog: pl.DataFrame) -> pl.DataFrame:
    return catalog.filter(pl.col("excluded").is_null())


def is_built_in(clips: pl.DataFrame) -> pl.Expr:
    """A user's own corpus may have a built-in one's name, so a catalog says which it is."""
    return pl.col("built_in") if "built_in" in clips else pl.col("corpus").is_in(list(CORPORA))


def exclusion_kind(column: str = "excluded") -> pl.Expr:
    """A reason, or a note, is a kind, then perhaps a colon and details."""
    return pl.col(column).str.split(":").list.first()


def families(clips: pl.DataFrame) -> dict[str, str]:
    """Map each corpus to the name shared by corpora with the same speakers."""
    prefix = pl.col("speaker").drop_nulls().first().str.split("/").list.first()
    return {corpus: name or corpus for corpus, name in clips.group_by("corpus").agg(prefix).rows()}
