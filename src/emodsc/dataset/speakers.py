"""Dealing speakers into folds. A family is the corpora that share one set of speakers.

Speakers who share a recording are dealt as one group, under the first of their names.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import polars as pl

from emodsc.core.errors import suggest
from emodsc.core.hashing import rank
from emodsc.corpora.known import CORPORA
from emodsc.dataset.settings import MAX_FOLDS, Split

Rosters = dict[str, list[str]]
"""Each family's speakers, in dealing order."""
_NEARLY_WHOLE_CAST = 20
_SPEAKERS_FOR_THREE_SPLITS = 3


@dataclass
class Fold:
    """The speakers held out. All others train."""

    test: list[str] = field(default_factory=list)
    validation: list[str] = field(default_factory=list)


def make_rosters(clips: pl.DataFrame, seed: int) -> Rosters:
    genders: dict[str, dict[str, str]] = defaultdict(dict)
    known = clips.drop_nulls("group").group_by("group")
    groups = known.agg(pl.col("family", "gender").min(), pl.col("speaker").n_unique(), pl.len())
    groups = groups.with_columns(pl.col("len") / pl.col("len").sum().over("family"))
    for group, family, gender, size, _ in groups.sort("family").rows():
        genders[family][group] = gender or "" if size == 1 else ""
    for corpus in (CORPORA[name] for name in clips["corpus"].unique() if name in CORPORA):
        # An absent speaker keeps a place, so that adding the family's other corpus moves no one.
        if len(genders.get(corpus.family, ())) >= _NEARLY_WHOLE_CAST:
            for speaker, gender in corpus.absent_speakers:
                genders[corpus.family].setdefault(f"{corpus.family}/{speaker}", gender)
    # A group that has most of the clips comes last, where a holdout leaves it to train on.
    last = set(groups.filter(pl.col("speaker") > 1, pl.col("len") > 0.5)["group"])
    return {f: sorted(_mixed(own, seed), key=last.__contains__) for f, own in genders.items()}


def _mixed(genders: dict[str, str], seed: int) -> list[str]:
    """Shuffle the speakers so that every run of them is mixed by gender like the whole."""
    places = {}
    for gender in set(genders.values()):
        group = [speaker for speaker in genders if genders[speaker] == gender]
        group.sort(key=lambda speaker: rank("split", seed, speaker))
        for place, speaker in enumerate(group):
            places[speaker] = ((place + 0.5) / len(group), rank("split", seed, group[0]))
    return sorted(places, key=places.__getitem__)


def large(rosters: Rosters) -> Rosters:
    return {f: r for f, r in rosters.items() if len(r) >= _SPEAKERS_FOR_THREE_SPLITS}


def spoken_by(names: list[str]) -> pl.Expr:
    return pl.col("group").is_in(pl.Series(names, dtype=pl.String).implode())


def share_of(roster: Sequence[str], share: float) -> int:
    return max(1, int(share * len(roster) + 0.5)) if share else 0


def validation_after(roster: Sequence[str], test: Sequence[str], share: float) -> list[str]:
    """Return the speakers that follow the test speakers, leaving at least one to train."""
    tested = set(test)
    start = max((place + 1 for place, each in enumerate(roster) if each in tested), default=0)
    free = [each for each in (*roster[start:], *roster[:start]) if each not in tested]
    return free[:-1][: share_of(roster, share)]


def deal(rosters: Rosters, split: Split, present: set[str]) -> list[Fold]:
    if split.folds == "each":
        tests = [[each] for roster in rosters.values() for each in roster if each in present]
        if len(tests) > MAX_FOLDS:
            raise ValueError(f"split: {len(tests):,} speakers pass the limit of {MAX_FOLDS} folds.")
    elif count := split.folds:
        tests = [[] for _ in range(count)]
        for roster in rosters.values():
            for place, speaker in enumerate(roster):
                tests[place * count // len(roster)].append(speaker)
        if not all(present.intersection(test) for test in tests):
            raise ValueError(
                f"split: too few speakers for {count} folds, counting as one those who share a "
                "recording. Lower `folds`, or give `each`."
            )
    else:
        tests = [[]]
        for roster in rosters.values():
            room = len(roster) - 1 - bool(split.validation)
            tests[0] += roster[: min(share_of(roster, split.test), room)]
    return [with_validation(rosters, test, split.validation) for test in tests]


def with_validation(rosters: Rosters, test: list[str], share: float) -> Fold:
    chosen = [validation_after(roster, test, share) for roster in rosters.values()]
    return Fold(test, [speaker for speakers in chosen for speaker in speakers])


def as_listed(rosters: Rosters, split: Split, group_of: dict[str, str]) -> list[Fold]:
    folds = []
    for number, names in enumerate(split.test_speakers):
        test = _whole_groups(names, group_of)
        if not split.validation_speakers:
            folds.append(with_validation(rosters, test, split.validation))
            continue
        validation = _whole_groups(split.validation_speakers[number], group_of)
        if both := set(test) & set(validation):
            raise ValueError(f"split: {min(both)} is listed for both validation and test.")
        folds.append(Fold(test, validation))
    return folds


def _whole_groups(names: Sequence[str], group_of: dict[str, str]) -> list[str]:
    listed = {_find(name, group_of) for name in names}
    groups = {group_of[speaker]: speaker for speaker in sorted(listed)}
    if others := [each for each in group_of if group_of[each] in groups and each not in listed]:
        raise ValueError(
            f"split: recordings join {groups[group_of[min(others)]]} to {min(others)}, who is not "
            "listed. List them together, or set `split.recordings: shared`."
        )
    return list(groups)


def _find(name: str, speakers: Collection[str]) -> str:
    """Match `ravdess/01`, `01` or, since YAML reads that as a number, `1`."""
    if name in speakers:
        return name
    family, _, own = name.lower().rpartition("/")
    found = sorted(
        speaker
        for speaker in speakers
        if speaker.lower().partition("/")[2].lstrip("0") == own.lstrip("0")
        and family in ("", speaker.lower().partition("/")[0])
    )
    if not found:
        raise ValueError(f"split: unknown speaker `{name}`. {suggest(name, sorted(speakers))}")
    if len(found) > 1:
        raise ValueError(f"split: speaker `{name}` may be {' or '.join(found)}. Give it in full.")
    return found[0]
