"""The check that nothing in validation or test has been seen in training."""

import numpy as np
import polars as pl

from emodsc.core.errors import EmodscError
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import MARKS, Folds, numbered

# What must stay in one split under each protocol.
_APART = {
    "speaker": ("recording", "audio", "speaker"),
    "corpus": ("recording", "audio", "speaker"),
    "matrix": ("recording", "audio", "speaker"),
    "recording": ("recording", "audio"),
    "view": ("view",),
}
_KEYS = {
    "recording": ["recording"],
    "audio": ["take"],
    "speaker": ["speaker"],
    "view": ["take", "view"],
}


class Leak(EmodscError):
    pass


def audit(name: str, folds: Folds, by: str) -> None:
    """Raise `Leak` if two splits of a fold share what the protocol `by` keeps apart."""
    # A clip that has its file to itself, or may be parted from it, stands for its recording.
    recording = pl.coalesce(pl.col("^recording$"), "clip_id").alias("recording")
    for kind in _APART[by]:
        clips = folds.clips.with_row_index().with_columns(recording)
        clips = clips.drop_nulls(_KEYS[kind]).sort(_KEYS[kind])
        groups, places = numbered(clips, *_KEYS[kind]), clips["index"].to_numpy().astype(np.intp)
        starts = np.unique(groups, return_index=True)[1]
        for fold, marks in enumerate(folds.marks):
            met = np.bitwise_or.reduceat(marks[places], starts)
            # Clearing its lowest bit leaves something only of a mark with two.
            if not len(shared := np.flatnonzero(met & (met - 1))):
                continue
            first = clips.filter((groups == shared[0]) & (marks[places] > 0))
            examples = first[kind if kind in ("speaker", "recording") else "clip_id"]
            is_part = kind == "recording" and examples[0] != first["clip_id"][0]
            choice = " or allow this with `split.recordings: shared`," * is_part
            shown = examples.unique().sort()[:2]
            splits = sorted(split for split, bit in MARKS.items() if met[shared[0]] & bit)
            raise Leak(
                f"Data set {name} fails the leakage audit: the same {kind} is in "
                f"{' and '.join(splits)} of fold {fold} ({' and '.join(shown)}; "
                f"{len(shared):,} in that fold). Scores from it would be too high. "
                f"Check its `split`,{choice} and run `dvc repro`."
            )


def kept_apart(dataset: Dataset) -> list[str]:
    unit = "clip" if dataset.shares_recordings else "recording"
    return [unit if kind == "recording" else kind for kind in _APART[dataset.split_by]]
