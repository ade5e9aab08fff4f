"""Reading a table that a user typed, or saved from a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from emodsc.core.errors import EmodscError

MAX_TABLE_BYTES = 200 * 10**6
_HEADER_WITHIN_ROWS = 20

Columns = Mapping[str, Sequence[str]]
"""Each column that is wanted, and the headings that mean it, the preferred one first."""
_Numbered = Iterator[tuple[int, Sequence[str]]]


class Row(NamedTuple):
    number: int
    cells: dict[str, str]
    watched: dict[str, str]
    """The cells of the other columns that were asked for, by their headings."""


def read_table(
    path: Path,
    columns: Columns,
    needs: Sequence[Sequence[str]],
    *,
    names_clip: Callable[[str], bool],
    watch: re.Pattern[str] | None = None,
    ignore: Sequence[str] = (),
) -> list[Row]:
    """Return the rows under the first header that has all columns of one entry of `needs`.

    Cells are text without outer spaces. Empty rows are skipped. `names_clip` tells a row from a
    line of a transcript. Of the other columns, those whose plain headings fit `watch` are kept.
    """
    if not path.is_file():
        raise EmodscError(f"{path}: no such file.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise EmodscError(f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise EmodscError(f"{path} is a workbook. Save its sheet as CSV, and name that file.")
    ignored = set(map(plain_heading, ignore))
    for delimiter, grid in _readings(path):
        numbered = enumerate(grid, 1)
        for number, header in islice(numbered, _HEADER_WITHIN_ROWS):
            headings = ["" if each in ignored else each for each in map(plain_heading, header)]
            places = column_places(path, headings, columns)
            if any(set(needed) <= set(places) for needed in needs):
                watched = {
                    header[place].strip(): place
                    for place, heading in enumerate(headings)
                    if watch and watch.fullmatch(heading) and place not in places.values()
                }
                rows: _Numbered = chain([(number, header)], numbered)
                if delimiter:
                    rows = _with_closed_quotes(path, rows, delimiter, places, names_clip)
                return list(_rows(path, rows, header, places, watched))
    wanted = ", or ".join(" and ".join(f"`{name}`" for name in needed) for needed in needs)
    raise EmodscError(
        f"{path}: none of the first {_HEADER_WITHIN_ROWS} rows is a header with {wanted}."
    )


def _readings(path: Path) -> Iterator[tuple[str | None, Iterator[Sequence[str]]]]:
    """Yield the table's rows once for each way of cutting them into cells."""
    if path.suffix.lower() == ".parquet":
        yield None, _parquet_rows(path)
        return
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise EmodscError(f"{path} is not text that can be read. Save it as CSV in UTF-8.")
    for delimiter in ",;\t":
        yield delimiter, _csv_rows(path, str(text), delimiter)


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
    done = 0
    try:
        for row in reader:
            yield row
            done += 1
    except csv.Error as error:
        raise EmodscError(f"{path}, row {done + 1}: {error}. Check its quotes.") from None


def _with_closed_quotes(
    path: Path,
    numbered: _Numbered,
    delimiter: str,
    places: dict[str, int],
    names_clip: Callable[[str], bool],
) -> _Numbered:
    """A stray quote takes in all lines up to the next, which can make valid CSV."""
    for number, cells in numbered:
        if len(lines := delimiter.join(cells).splitlines()) > 1:
            own = {cell.strip(' "') for cell in cells}
            for parts in (line.split(delimiter) for line in lines):
                if len(parts) <= max(places.values()):
                    continue
                for name in (parts[place].strip(' "') for place in places.values()):
                    if name not in own and names_clip(name):
                        raise EmodscError(
                            f"{path}, row {number}: a quote is left open, and takes in the row of "
                            f"`{name}`. Close the quote, or remove it."
                        )
        yield number, cells


def column_places(path: Path | str, headings: Sequence[str], columns: Columns) -> dict[str, int]:
    places = {}
    for name, accepted in columns.items():
        if heading := next((h for h in map(plain_heading, accepted) if h in headings), None):
            if headings.count(heading) > 1:
                raise EmodscError(f"{path} has two columns headed `{heading}`. Keep one.")
            places[name] = headings.index(heading)
    return places


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def _rows(
    path: Path,
    numbered: _Numbered,
    header: Sequence[str],
    places: dict[str, int],
    watched: dict[str, int],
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
        row = Row(
            number, *({name: cells[at] for name, at in each.items()} for each in (places, watched))
        )
        if any("\n" in cell for cell in row.cells.values()):
            raise EmodscError(f"{path}, row {number}: a cell runs over lines. Check its quotes.")
        yield row
