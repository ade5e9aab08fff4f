"""Where each clip is in each fold, as a byte and not a row: each speaker may have a fold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from emodsc.core.hashing import rank
from emodsc.corpora.base import SCALES

SPLITS = ("train", "validation", "test")
MARKS = {"train": 1, "validation": 2, "test": 4}
"""A bit for each split. Balancing may leave a clip with none, and only a leak with two."""
Marks = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_COLUMNS = (
    *("clip_id", "label", "fold", "split", "view", "corpus", "speaker", "gender", "take"),
    *(*SCALES, "shares", "ratings"),
    "recording",
)
_ROWS_A_BLOCK = 100_000


@dataclass(frozen=True)
class Folds:
    clips: pl.DataFrame
    """A row for each clip, or if split by view, for each of its views."""
    marks: Marks
    """Of shape (folds, clips)."""

    @classmethod
    def of(cls, clips: pl.DataFrame, marks: Marks) -> "Folds":
        """Keep the clips that some fold has, in the order of their ids."""
        clips = _documented(clips).with_row_index().filter(marks.max(axis=0) > 0)
        clips = clips.sort(each for each in ("clip_id", "view") if each in clips)
        return cls(clips.drop("index"), marks.take(clips["index"].to_numpy(), axis=1))

    @classmethod
    def from_rows(cls, rows: pl.LazyFrame) -> "Folds":
        """Read a row for each clip and fold, which is cheapest if a clip's rows lie together."""
        columns = [each for each in rows.collect_schema() if each not in ("fold", "split")]
        changes = pl.any_horizontal(pl.col(columns).ne_missing(pl.col(columns).shift()))
        runs = rows.with_row_index("start").filter(changes).collect()
        clips = runs.select(columns).unique(maintain_order=True)
        runs = runs.join(clips.with_row_index(), columns, nulls_equal=True, maintain_order="left")
        cells = rows.select(
            pl.col("fold").cast(pl.Int16), pl.col("split").cast(pl.Enum(SPLITS)).to_physical()
        ).collect()
        folds, splits = (each.to_numpy() for each in cells)
        marks = np.zeros((folds.max() + 1, clips.height), np.uint8)
        places = runs["index"].to_numpy().repeat(np.diff(runs["start"], append=len(folds)))
        np.bitwise_or.at(marks, (folds, places), 1 << splits)
        return cls.of(clips, marks)

    def blocks(self) -> Iterator[pa.Table]:
        """Yield a row for each clip and fold. Clip by clip, most columns compress to nothing."""
        step = max(1, _ROWS_A_BLOCK // len(self))
        for start in range(0, self.clips.height, step):
            marks, clips = self.marks[:, start : start + step].T, self.clips[start : start + step]
            places, folds = marks.nonzero()
            columns = {c.name: c.to_arrow().dictionary_encode().take(places) for c in clips}
            columns["fold"] = folds.astype(np.int32)
            columns["split"] = pa.DictionaryArray.from_arrays(marks[places, folds] >> 1, SPLITS)
            yield pa.table({name: columns[name] for name in _COLUMNS if name in columns})

    def __len__(self) -> int:
        return len(self.marks)

    def equals(self, other: "Folds") -> bool:
        return self.clips.equals(other.clips) and np.array_equal(self.marks, other.marks)

    def rows(self, fold: int) -> pl.DataFrame:
        """Return a fold's clips with their `fold` and `split`, or none if there is no such fold."""
        marks = self.marks[fold] if 0 <= fold < len(self) else np.zeros_like(self.marks[0])
        return _documented(placed(self.clips, fold, marks))

    def ever_in(self, *splits: str) -> Mask:
        """Say of each clip whether some fold has it in one of these splits."""
        return np.asarray(np.bitwise_or.reduce(self.marks) & bits(*splits) > 0)

    def counted_once(self) -> "Folds":
        """Of the folds that test a clip, or validate on it, let one drawn by its id keep it."""
        marks = self.marks.copy()
        ids = self.clips["clip_id"].to_list()
        for bit in (MARKS["validation"], MARKS["test"]):
            for place in np.flatnonzero(np.count_nonzero(marks & bit, axis=0) > 1).tolist():
                folds = np.flatnonzero(marks[:, place] & bit)
                marks[folds, place] = 0
                marks[folds[rank("scored", ids[place]) % len(folds)], place] = bit
        return Folds(self.clips, marks)


def bits(*splits: str) -> int:
    return sum(MARKS[split] for split in splits)


def placed(rows: pl.DataFrame, fold: int, marks: Marks) -> pl.DataFrame:
    """Return the rows that have a mark, with the `fold` and `split` that it stands for."""
    names = pl.Series(SPLITS).gather(np.minimum(marks[marks > 0] >> 1, len(SPLITS) - 1))
    return rows.filter(marks > 0).with_columns(fold=pl.lit(fold, pl.Int32), split=names)


def numbered(clips: pl.DataFrame, *columns: str) -> NDArray[np.uint32]:
    """Number the distinct values of these columns from 0, in their order."""
    return clips.select(pl.struct(columns).rank("dense") - 1).to_series().to_numpy()


def _documented(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(each for each in _COLUMNS if each in rows)
