"""The numbers behind the plots that templates/plots.html draws."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

_BINS = 32


class Grid(NamedTuple):
    columns: Sequence[str]
    rows: list[tuple[str, list[int]]]
    totals: list[int]
    most: int


class Histograms(NamedTuple):
    counts: list[list[int]]
    top: float
    most: int


def count_grid(frame: pl.DataFrame, row: str, column: str, columns: Sequence[str]) -> Grid:
    return grid_of(frame.group_by(row, column).len().rows(), columns)


def binned_grid(frame: pl.DataFrame, row: str, value: str) -> Grid:
    """Count in eight columns of equal width, each named by where it starts."""
    starts = np.histogram_bin_edges(frame[value], 8)[:-1]
    places = np.digitize(frame[value], starts) - 1
    counted = frame.with_columns(place=places).group_by(row, "place").len().rows()
    return grid_of(counted, range(len(starts)))._replace(columns=[f"{at:.4g}+" for at in starts])


def grid_of(counted: Iterable[Sequence[Any]], columns: Sequence[Any]) -> Grid:
    """Lay out (row, column, count) triples."""
    counts = {(a, b): n for a, b, n in counted}
    rows = [(a, [counts.get((a, b), 0) for b in columns]) for a in sorted({a for a, _ in counts})]
    totals = [sum(cells[place] for _, cells in rows) for place in range(len(columns))]
    return Grid(columns, rows, totals, max(counts.values(), default=1))


def histograms(*series: pl.Series) -> Histograms:
    """The last bin takes the longest 1%, so that one long clip does not squeeze the others."""
    top = math.ceil(np.quantile(series[0].to_numpy(), 0.99))
    counts = [np.histogram(each.clip(0, top), _BINS, (0, top))[0].tolist() for each in series]
    return Histograms(counts, top, max(map(max, counts)))
