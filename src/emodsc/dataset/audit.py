"""The check that nothing in validation or test has been seen in training."""

import numpy as np

from emodsc.core.errors import EmodscError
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
    "recording": ["clip_id"],
    "audio": ["take"],
    "speaker": ["speaker"],
    "view": ["take", "view"],
}


class Leak(EmodscError):
    pass


def audit(name: str, folds: Folds, by: str) -> None:
    """Raise `Leak` if two splits of a fold share what the protocol `by` keeps apart."""
    for kind in _APART[by]:
        clips = folds.clips.with_row_index().drop_nulls(_KEYS[kind]).sort(_KEYS[kind])
        groups, places = numbered(clips, *_KEYS[kind]), clips["index"].to_numpy().astype(np.intp)
        starts = np.unique(groups, return_index=True)[1]
        for fold, marks in enumerate(folds.marks):
            met = np.bitwise_or.reduceat(marks[places], starts)
            # Clearing its lowest bit leaves something only of a mark with two.
            if not len(shared := np.flatnonzero(met & (met - 1))):
                continue
            first = clips.filter((groups == shared[0]) & (marks[places] > 0))
            examples = first["speaker" if kind == "speaker" else "clip_id"].unique().sort()[:2]
            splits = sorted(split for split, bit in MARKS.items() if met[shared[0]] & bit)
            raise Leak(
                f"Data set {name} fails the leakage audit: the same {kind} is in "
                f"{' and '.join(splits)} of fold {fold} ({' and '.join(examples)}; "
                f"{len(shared):,} in that fold). Scores from it would be too high. "
                "Check its `split`, and run `dvc repro`."
            )


def kept_apart(by: str) -> tuple[str, ...]:
    return _APART[by]
