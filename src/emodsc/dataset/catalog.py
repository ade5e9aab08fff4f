"""The catalog: a row for every audio file found, with the reason if it is left out."""

from pathlib import Path

import polars as pl

from emodsc.core.parquet import read_frame, write_frame

VERSION = 1


def write_catalog(path: Path, catalog: pl.DataFrame) -> None:
    write_frame(path, catalog, VERSION)


def read_catalog(path: Path) -> pl.DataFrame:
    return read_frame(path, VERSION)[0]


def usable(catalog: pl.DataFrame) -> pl.DataFrame:
    return catalog.filter(pl.col("excluded").is_null())


def exclusion_kind(column: str = "excluded") -> pl.Expr:
    """A reason, or a note, is a kind, then perhaps a colon and details."""
    return pl.col(column).str.split(":").list.first()


def families(clips: pl.DataFrame) -> dict[str, str]:
    """Map each corpus to the name shared by corpora with the same speakers."""
    prefix = pl.col("speaker").drop_nulls().first().str.split("/").list.first()
    return {corpus: name or corpus for corpus, name in clips.group_by("corpus").agg(prefix).rows()}
