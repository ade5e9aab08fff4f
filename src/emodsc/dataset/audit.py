"""The check that nothing in validation or test has been seen in training."""

import polars as pl

from emodsc.errors import EmodscError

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


def audit(name: str, rows: pl.DataFrame, by: str) -> None:
    """Raise `Leak` if two splits of a fold share what the protocol `by` keeps apart."""
    for kind in _APART[by]:
        shared = (
            rows.drop_nulls(_KEYS[kind])
            .group_by("fold", *_KEYS[kind])
            .agg(splits=pl.col("split").unique().sort(), clips=pl.col("clip_id").unique().sort())
            .filter(pl.col("splits").list.len() > 1)
            .sort("fold", *_KEYS[kind])
        )
        if shared.height:
            first = shared.row(0, named=True)
            example = first["speaker"] if kind == "speaker" else " and ".join(first["clips"][:2])
            raise Leak(
                f"Data set {name} fails the leakage audit: the same {kind} is in "
                f"{' and '.join(first['splits'])} of fold {first['fold']} ({example}; "
                f"{shared.height:,} in all). Scores from it would be too high. "
                "Check its `split`, and run `dvc repro`."
            )


def kept_apart(by: str) -> tuple[str, ...]:
    return _APART[by]
