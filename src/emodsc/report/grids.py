"""Tables of shaded cells, which a page shows as text and a file as a figure."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

_BINS = 8


class Cell(NamedTuple):
    text: str = ""
    shade: float = 0
    """From 0 to 1."""
    note: str = ""


class Grid(NamedTuple):
    down: str
    """What the rows are, as `across` says what the columns are."""
    across: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]

    @property
    def characters(self) -> int:
        """The width of the cells, with a space before each and a line for each word."""
        columns = zip(*(cells for _, cells in self.rows), strict=True)
        words = (" ".join(f"{c.text} {c.note}" for c in each).split() for each in columns)
        return sum(1 + max(map(len, each), default=0) for each in words)


def count_grid(
    frame: pl.DataFrame, down: str, across: str, columns: Sequence[str], unit: str = "clip_id"
) -> Grid:
    """Count distinct units. One that is in several cells counts once under `all`."""

    def counts(*keys: str) -> dict[tuple[Any, ...], int]:
        counted = frame.group_by(keys).agg(count=pl.col(unit).n_unique())
        return {row[:-1]: row[-1] for row in counted.rows()}

    cells, by_row, by_column = counts(down, across), counts(down), counts(across)
    names = sorted(name for (name,) in by_row)
    inside = shaded([[cells.get((name, each), 0) for each in columns] for name in names])
    rows = [(n, [*row, Cell(f"{by_row[n,]:,}")]) for n, row in zip(names, inside, strict=True)]
    totals = [*(by_column.get((each,), 0) for each in columns), frame[unit].n_unique()]
    rows.append(("all", [Cell(f"{each:,}") for each in totals]))
    return Grid("", "", [*columns, "all"], rows)


def shaded(counts: Sequence[Sequence[int]]) -> list[list[Cell]]:
    most = max(map(max, counts), default=0) or 1
    return [[Cell(f"{count:,}", count / most) for count in row] for row in counts]


def binned_grid(frame: pl.DataFrame, down: str, value: str) -> Grid:
    """Count clips in columns of equal width, each named by where it starts."""
    starts = np.histogram_bin_edges(frame[value], _BINS)[:-1]
    placed = frame.with_columns(place=pl.Series(np.digitize(frame[value], starts)).cast(pl.String))
    grid = count_grid(placed, down, "place", [str(n + 1) for n in range(_BINS)])
    return grid._replace(columns=[*(f"{start:.4g}+" for start in starts), "all"])


def confusion_grid(counted: Sequence[Sequence[Any]], classes: Sequence[str]) -> Grid:
    """From (true, predicted, count). A cell is shaded by its share of the true class."""
    counts, rows = {(true, predicted): count for true, predicted, count in counted}, []
    for true in classes:
        own = [counts.get((true, each), 0) for each in classes]
        if total := sum(own):
            recall = Cell(f"{counts.get((true, true), 0) / total:.0%}")
            rows.append((true, [*(Cell(f"{n:,}", n / total) for n in own), recall]))
    return Grid("True", "Predicted", [*classes, "Recall"], rows)
