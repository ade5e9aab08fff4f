"""Who is in each split of each fold."""

from typing import NamedTuple

import numpy as np
import polars as pl

from emodsc.dataset.folds import MARKS, Folds, Mask, numbered

_LISTED = 12


class Members(NamedTuple):
    clips: int
    speakers: int
    genders: dict[str, int]
    names: list[str]
    all_but: bool
    """Whether `names` are those who are absent. With a fold for each speaker, few are."""
    unnamed: list[str]
    """The corpora of the clips that have no speaker."""


def members(folds: Folds) -> list[dict[str, Members]]:
    clips = folds.clips
    people = clips.group_by("speaker").agg(pl.min("gender")).sort("speaker")
    names, genders = people["speaker"].to_numpy(), people["gender"].fill_null("").to_numpy()
    named, nameless = people["speaker"].is_not_null().to_numpy(), clips["speaker"].is_null()
    speaker, clip = (numbered(clips, each).astype(np.intp) for each in ("speaker", "clip_id"))
    corpora = clips["corpus"].filter(nameless).unique().sort()
    unnamed = {name: (nameless & (clips["corpus"] == name)).to_numpy() for name in corpora}

    def of(among: Mask) -> Members:
        present = named & (np.bincount(speaker[among], minlength=people.height) > 0)
        absent = named & ~present
        all_but = bool(present.sum() > max(_LISTED, absent.sum()))
        kinds, counts = np.unique(genders[present & (genders != "")], return_counts=True)
        return Members(
            clips=int(np.count_nonzero(np.bincount(clip[among]))),
            speakers=int(present.sum()),
            genders=dict(zip(kinds, counts.tolist(), strict=True)),
            names=names[absent if all_but else present].tolist(),
            all_but=all_but,
            unnamed=[name for name, own in unnamed.items() if (own & among).any()],
        )

    return [{split: of(marks == bit) for split, bit in MARKS.items()} for marks in folds.marks]
