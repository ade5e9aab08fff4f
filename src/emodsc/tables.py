"""Reading a table that a user typed, or saved from a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from emodsc.errors import EmodscError

MAX_TABLE_BYTES = 200 * 10**6
_HEADER_WITHIN_ROWS = 20

Columns = Mapping[str, Sequence[str]]
"""Each column that is wanted, and the headings that mean it, the preferred one first."""


class Row(NamedTuple):
    number: int
    cells: dict[str, str]


def read_table(path: Path, columns: Columns, needs: Sequence[Sequence[str]]) -> list[Row]:
    """Return the rows under the first header that has all columns of one entry of `needs`.

    Cells are text without outer spaces. Empty rows are skipped.
    """
    if not path.is_file():
        raise EmodscError(f"{path}: no such file.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise EmodscError(f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise EmodscError(f"{path} is a workbook. Save its sheet as CSV, and name that file.")
    for grid in _readings(path):
        numbered = enumerate(grid, 1)
        for _, header in islice(numbered, _HEADER_WITHIN_ROWS):
            places = _places(path, header, columns)
            if any(set(needed) <= set(places) for needed in needs):
                return list(_rows(path, numbered, header, places))
    wanted = ", or ".join(" and ".join(f"`{name}`" for name in needed) for needed in needs)
    raise EmodscError(
        f"{path}: none of the first {_HEADER_WITHIN_ROWS} rows is a header with {wanted}."
    )


def _readings(path: Path) -> Iterator[Iterator[Sequence[str]]]:
    """Yield the table's rows once for each way of cutting them into cells."""
    if path.suffix.lower() == ".parquet":
        yield _parquet_rows(path)
        return
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise EmodscError(f"{path} is not text that can be read. Save it as CSV in UTF-8.")
    for delimiter in ",;\t":
        yield _csv_rows(path, str(text), delimiter)


def _parquet_rows(path: Path) -> Iterator[Sequence[str]]:
    import polars as pl

    try:
        table = pl.read_parquet(path, glob=False)
    except pl.exceptions.PolarsError as error:
        raise EmodscError(f"{path} is not a Parquet file that can be read: {error}") from None
    yield table.columns
    for row in table.iter_rows():
        yield ["" if cell is None else str(cell) for cell in row]


def _csv_rows(path: Path, text: str, delimiter: str) -> Iterator[Sequence[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise EmodscError(f"{path}, row {reader.line_num}: {error}. Check its quotes.") from None


def _places(path: Path, header: Sequence[str], columns: Columns) -> dict[str, int]:
    headings = [_plain(cell) for cell in header]
    places = {}
    for name, accepted in columns.items():
        if heading := next((each for each in map(_plain, accepted) if each in headings), None):
            if headings.count(heading) > 1:
                raise EmodscError(f"{path} has two columns headed `{heading}`. Keep one.")
            places[name] = headings.index(heading)
    return places


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def _rows(
    path: Path,
    numbered: Iterator[tuple[int, Sequence[str]]],
    header: Sequence[str],
    places: dict[str, int],
) -> Iterator[Row]:
    for number, given in numbered:
        cells = [cell.strip() for cell in given]
        if not any(cells) or list(given) == list(header):
            continue
        if any(cells[len(header) :]):
            raise EmodscError(
                f"{path}, row {number}: more cells than the header has. "
                "Put quotes around a cell that holds the separator."
            )
        cells += [""] * (len(header) - len(cells))
        row = Row(number, {name: cells[place] for name, place in places.items()})
        if any("\n" in cell for cell in row.cells.values()):
            raise EmodscError(f"{path}, row {number}: a cell runs over lines. Check its quotes.")
        yield row
