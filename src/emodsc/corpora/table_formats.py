"""The files that a table comes in, each as rows of text."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from charset_normalizer import from_bytes

from emodsc.core.errors import EmodscError

MAX_TABLE_BYTES = 200 * 10**6

Grid = Iterator[tuple[int, Sequence[str]]]
"""Each row after its number."""


def readings(path: Path) -> Iterator[tuple[str, str | None, Grid]]:
    """Yield each sheet's name and rows. Those of a text file come once for each separator."""
    require_small(path)
    if path.suffix.lower() == ".parquet":
        yield str(path), None, _parquet_rows(path)
    elif path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise EmodscError(f"{path} is a workbook. Save its sheet as CSV, and name that file.")
    else:
        text = read_text(path)
        for delimiter in ",;\t":
            yield str(path), delimiter, _csv_rows(path, text, delimiter)


def require_small(path: Path, size: int | None = None) -> None:
    if not path.is_file():
        raise EmodscError(f"{path}: no such file.")
    if (path.stat().st_size if size is None else size) > MAX_TABLE_BYTES:
        raise EmodscError(
            f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table, unpacked. "
            "Split it, or remove the columns that are not needed."
        )


def read_text(path: Path) -> str:
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise EmodscError(f"{path} is not text that can be read. Save it in UTF-8.")
    return str(text)


def cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        return f"{cell.total_seconds()} s"
    return "" if cell is None else str(cell)


def _parquet_rows(path: Path) -> Grid:
    import polars as pl

    try:
        table = pl.read_parquet(path, glob=False)
    except pl.exceptions.PolarsError as error:
        raise EmodscError(f"{path} is not a Parquet file that can be read: {error}") from None
    yield 1, table.columns
    yield from enumerate(([*map(cell_text, row)] for row in table.iter_rows()), 2)


def _csv_rows(path: Path, text: str, delimiter: str) -> Grid:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            yield number, row
    except csv.Error as error:
        raise EmodscError(f"{path}, row {number + 1}: {error}. Check its quotes.") from None
