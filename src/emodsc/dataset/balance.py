"""Evening out the classes by leaving clips out."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from emodsc.core.errors import EmodscError
from emodsc.core.hashing import rank
from emodsc.corpora.base import is_audio_name
from emodsc.corpora.known import CORPORA, parse_clip
from emodsc.corpora.tables import Row, read_table
from emodsc.dataset.folds import Mask

_COLUMNS = {name: (name,) for name in ("clip_id", "corpus", "path", "balanced")}
_YES, _NO = ("1", "true", "yes", "y", "x"), ("0", "false", "no", "n", "")


def shuffled_place(keys: pl.Series, *seed: str | int) -> pl.Series:
    """Return a number to shuffle each key by. It owes nothing to the other keys."""
    return pl.Series([rank(*seed, key) for key in keys], dtype=pl.UInt64)


def undersample(clips: pl.DataFrame, among: Mask, seed: int) -> Mask:
    """For each fold of `among`, draw from its clips as many of each class as the smallest has."""
    # Split by view, a clip has several rows, which stay or go together.
    shuffled = shuffled_place(clips["clip_id"], "balance", seed).to_numpy()
    _, firsts, places = np.unique(shuffled, return_index=True, return_inverse=True)
    labels = clips["label"].gather(firsts)
    classes = [(labels == label).arg_true().to_numpy() for label in labels.unique()]
    kept = np.zeros_like(among)
    for fold, offered in enumerate(among):
        present, drawn = np.zeros((2, len(firsts)), bool)
        present[places[offered]] = True
        members = [each[present[each]] for each in classes]
        smallest = min(filter(None, map(len, members)), default=0)
        for each in members:
            drawn[each[:smallest]] = True
        kept[fold] = drawn[places]
    return kept


def listed_clips(table: Path) -> pl.Series:
    """Return the ids in a table of `clip_id`, or of `corpus` and `path`, that `balanced` marks."""
    ids = []
    needs = [["clip_id"], ["corpus", "path"]]
    for row in read_table(table, _COLUMNS, needs, names_clip=is_audio_name):
        # A spreadsheet may write 1 as 1.00 or 1E+00.
        mark = re.sub(r"(?<=\d)([.,]0+)?(e\+0+)?$", "", row.cells.get("balanced", "1").lower())
        if mark not in _YES + _NO:
            raise EmodscError(f"{table}, row {row.number}: `balanced` is `{mark}`. Give 1 or 0.")
        if mark in _YES:
            ids.append(row.cells.get("clip_id") or _clip_id(table, row))
    return pl.Series(ids, dtype=pl.String).unique()


def _clip_id(table: Path, row: Row) -> str:
    corpus, path = row.cells.get("corpus", "").lower(), row.cells.get("path", "")
    if corpus not in CORPORA or not (name := parse_clip(corpus, path).name):
        raise EmodscError(
            f"{table}, row {row.number}: `{path}` is no file of a built-in corpus `{corpus}`. "
            "Mend it, or give its `clip_id`."
        )
    return f"{corpus}/{name}"
