"""A data set and its file."""

from dataclasses import dataclass, fields
from pathlib import Path

import polars as pl

from emodsc.parquet import read_frame, write_frame

VERSION = 1
SPLITS = ("train", "validation", "test")
LabelMap = dict[str, dict[str, str]]
"""For each corpus, the class of each own label that the scheme keeps."""


@dataclass(frozen=True)
class Dataset:
    rows: pl.DataFrame
    classes: list[str]
    corpora: list[str]
    absent: list[str]
    """Corpora that were asked for, and wait for the user to accept terms or log in."""
    label_map: LabelMap
    split_by: str
    protocol: str
    class_weights: bool
    notes: list[str]

    def write(self, path: Path) -> None:
        facts = {each.name: getattr(self, each.name) for each in fields(self)}
        write_frame(path, facts.pop("rows"), VERSION, **facts)

    @classmethod
    def read(cls, path: Path) -> "Dataset":
        rows, facts = read_frame(path, VERSION)
        return cls(rows, **facts)

    @property
    def corpora_in(self) -> str:
        return f"{len(self.corpora)} of {len(self.corpora) + len(self.absent)}"

    def summary(self) -> str:
        first = self.rows.filter(fold=0)
        counts = [f"{first.filter(split=s).height:,} {s}" for s in SPLITS]
        folds = self.rows["fold"].n_unique()
        where = f" in the first of {folds} folds" if folds > 1 else ""
        return (
            f"{self.corpora_in} corpora; {len(self.classes)} classes; "
            f"{', '.join(counts)}{where}; {self.protocol}"
        )
