"""Reading a table that a user typed, or saved from a spreadsheet."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from emodsc.core.errors import EmodscError
from emodsc.corpora.table_formats import Grid, Reading, readings

log = logging.getLogger(__name__)

_HEADER_WITHIN_ROWS = 20

Columns = Mapping[str, Sequence[str]]
"""Each column that is wanted, and the headings that mean it, the preferred one first."""


class Row(NamedTuple):
    number: int
    cells: dict[str, str]


class Sheet(NamedTuple):
    """A table's cells, as text without outer spaces."""

    name: str
    rows: list[Row]
    unit: str = "row"
    """What a row's number counts."""


def read_table(
    path: Path,
    columns: Columns,
    needs: Sequence[Sequence[str]],
    *,
    names_clip: Callable[[str], bool],
) -> list[Row]:
    """Return the rows under the first header that has all columns of one entry of `needs`."""

    def choose(header: Sequence[str]) -> dict[str, int]:
        places = column_places(path, [*map(plain_heading, header)], columns)
        return places if any(set(needed) <= set(places) for needed in needs) else {}

    wanted = ", or ".join(" and ".join(f"`{name}`" for name in needed) for needed in needs)
    return [row for sheet in read_sheets(path, choose, wanted, names_clip) for row in sheet.rows]


def read_sheets(
    path: Path,
    choose: Callable[[Sequence[str]], dict[str, int]],
    wanted: str,
    names_clip: Callable[[str], bool],
    read: Callable[[Path], Iterable[Reading]] = readings,
) -> list[Sheet]:
    """Return the rows under the first row of which `choose` names any places, in each sheet.

    Empty rows are skipped. `names_clip` tells a row from a line of a transcript.
    """
    sheets: dict[str, Sheet] = {}
    names: dict[str, None] = {}
    for name, delimiter, numbered in read(path):
        names[name] = None
        for number, header in islice(numbered, 0 if name in sheets else _HEADER_WITHIN_ROWS):
            if places := choose(header):
                rows: Grid = chain([(number, header)], numbered)
                if delimiter:
                    rows = _with_closed_quotes(path, rows, delimiter, places, names_clip)
                sheets[name] = Sheet(name, list(_rows(name, rows, header, places)))
                break
    if not sheets:
        raise EmodscError(
            f"{path}: none of the first {_HEADER_WITHIN_ROWS} rows is a header with {wanted}."
        )
    if passed := [name for name in names if name not in sheets]:
        log.warning("Going on without %s, for want of a header.", ", ".join(passed))
    return list(sheets.values())


def _with_closed_quotes(
    path: Path,
    numbered: Grid,
    delimiter: str,
    places: dict[str, int],
    names_clip: Callable[[str], bool],
) -> Grid:
    """A stray quote takes in all lines up to the next, which can make valid CSV."""
    for number, cells in numbered:
        if len(lines := delimiter.join(cells).splitlines()) > 1:
            # Counted, since the rows that it takes in may be of the row's own recording.
            own = Counter(cell.strip(' "') for cell in cells)
            for parts in (line.split(delimiter) for line in lines):
                if len(parts) < len(places):
                    continue
                for name in (parts[at].strip(' "') for at in places.values() if at < len(parts)):
                    own[name] -= 1
                    if own[name] < 0 and names_clip(name):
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
    name: str, numbered: Grid, header: Sequence[str], places: dict[str, int]
) -> Iterator[Row]:
    for number, given in numbered:
        cells = [cell.strip() for cell in given]
        if not any(cells) or list(given) == list(header):
            continue
        if any(cells[len(header) :]):
            raise EmodscError(
                f"{name}, row {number}: more cells than the header has. "
                "Put quotes around a cell that holds the separator."
            )
        cells += [""] * (len(header) - len(cells))
        row = Row(number, {column: cells[at] for column, at in places.items()})
        if any("\n" in cell for cell in row.cells.values()):
            raise EmodscError(f"{name}, row {number}: a cell runs over lines. Check its quotes.")
        yield row
