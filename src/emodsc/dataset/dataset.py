"""A data set and its file."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import polars as pl

from emodsc.core.parquet import scanning, write_blocks
from emodsc.dataset.folds import SPLITS, Folds

VERSION = 2
LabelMap = dict[str, dict[str, str]]
"""For each corpus, the class of each own label that the scheme keeps."""
Corrections = dict[str, str | None]
"""Each corrected clip's class, or None to leave it out."""


@dataclass(frozen=True)
class Dataset:
    folds: Folds
    classes: list[str]
    corpora: list[str]
    absent: list[str]
    """Corpora that were asked for, and wait for the user to accept terms or log in."""
    label_map: LabelMap
    split_by: str
    protocol: str
    class_weights: bool
    notes: list[str]
    targets: list[str] = field(default_factory=list)
    """Scales, each a column of the rows. With them there are no classes, and no labels."""
    votes: dict[str, Any] | None = None
    corrections: Corrections = field(default_factory=dict)
    shares_recordings: bool = False

    def write(self, path: Path) -> None:
        facts = {each.name: getattr(self, each.name) for each in fields(self)}
        write_blocks(path, facts.pop("folds").blocks(), VERSION, **facts)

    @classmethod
    def read(cls, path: Path) -> "Dataset":
        with scanning(path, 1, VERSION) as (rows, facts):
            return cls(Folds.from_rows(rows), **facts)

    @property
    def rows(self) -> pl.DataFrame:
        """A row for each fold and clip. With a fold for each speaker, that is millions."""
        return pl.concat(map(self.folds.rows, range(len(self.folds))))

    def as_scored(self) -> "Dataset":
        """A clip counts once in a split's score. In a matrix, it counts once in each cell."""
        return self if self.split_by == "matrix" else replace(self, folds=self.folds.counted_once())

    @property
    def corpora_in(self) -> str:
        return f"{len(self.corpora)} of {len(self.corpora) + len(self.absent)}"

    def summary(self) -> str:
        first, folds = self.folds.rows(0), len(self.folds)
        counts = [f"{first.filter(split=s).height:,} {s}" for s in SPLITS]
        where = f" in the first of {folds} folds" if folds > 1 else ""
        wanted = ", ".join(self.targets) or f"{len(self.classes)} classes"
        return f"{self.corpora_in} corpora; {wanted}; {', '.join(counts)}{where}; {self.protocol}"
