"""What several raters' classes become: the majority's, or each class's share of the votes."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from pydantic import Field

from emodsc.core.hashing import rank
from emodsc.core.settings import Settings

NO_VOTES = "have neither a label nor votes"
OUTVOTED = "have most votes for a label that `labels` leaves out"
TIED = "have tied votes"
DISPUTED = "have less agreement than `votes.min_agreement`"


class Votes(Settings):
    by: Literal["majority", "shares"] = "majority"
    min_agreement: float = Field(0, ge=0, le=1)
    """The least share of a clip's votes that its leading class must have."""
    ties: Literal["drop", "label", "draw"] = "drop"
    """`label` lets the corpus's one label decide, if it is among the tied."""


class Verdict(NamedTuple):
    label: str | None = None
    shares: str | None = None
    """As JSON, which a data set's file holds once however many folds have the clip."""
    doubt: str | None = None
    """Why the clip is left out or, if it has a label, only trained on."""


def count_votes(
    clip_id: str, words: Iterable[str], own: str | None, classes: Mapping[str, str], rule: Votes
) -> Verdict:
    """`classes` maps the corpus's words. Others count too, lest one vote in ten should win."""
    counts = Counter((word in classes, classes.get(word, word)) for word in words)
    most = max(counts.values())
    leading = sorted(each for each, count in counts.items() if count == most)
    if not any(kept for kept, _ in leading):
        return Verdict(doubt=OUTVOTED)
    if most / counts.total() < rule.min_agreement:
        return Verdict(doubt=DISPUTED)
    if rule.ties == "label" and (deciding := (True, classes.get(own or "", ""))) in leading:
        leading = [deciding]
    leading.sort(key=lambda each: rank("tie", clip_id, each[1]))
    tied = len(leading) > 1 and rule.ties != "draw"
    if tied and rule.by == "majority":
        return Verdict(doubt=TIED)
    if not (tied or leading[0][0]):
        return Verdict(doubt=OUTVOTED)
    label = next(name for kept, name in leading if kept)
    if rule.by == "majority":
        return Verdict(label)
    votes = {name: count for (kept, name), count in sorted(counts.items()) if kept}
    shares = {name: round(count / sum(votes.values()), 6) for name, count in votes.items()}
    return Verdict(label, json.dumps(shares), TIED if tied else None)
