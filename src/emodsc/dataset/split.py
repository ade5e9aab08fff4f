"""Putting each clip in training, validation or test, for each fold."""

import numpy as np
import polars as pl

from emodsc.dataset import speakers
from emodsc.dataset.balance import shuffled_place
from emodsc.dataset.catalog import families
from emodsc.dataset.folds import MARKS, SPLITS, Folds
from emodsc.dataset.groups import joined, with_recordings
from emodsc.dataset.matrix import matrix_marks
from emodsc.dataset.settings import ORIGINAL, Split
from emodsc.dataset.speakers import spoken_by


def split_clips(clips: pl.DataFrame, split: Split, notes: list[str]) -> Folds:
    family_of = families(clips)
    clips = clips if split.shares_recordings else with_recordings(clips)
    clips = clips.with_columns(group=joined(clips, clips["speaker"]))
    clips = clips.with_columns(family=pl.col("corpus").replace_strict(family_of))
    clips = clips.with_columns(fixed=_fixed_split(clips, split, family_of))
    if split.by == "view":
        clips = clips.join(pl.DataFrame({"view": [ORIGINAL, *split.views]}), how="cross")
    free = clips.filter(pl.col("fixed").is_null())
    if split.by in ("speaker", "matrix"):
        _require_speakers(clips.filter(pl.col("corpus").is_in(split.given)))
        _require_speakers(free)
    if split.by == "matrix":
        return Folds.of(clips, matrix_marks(clips, split, notes))
    if split.by == "speaker":
        folds = _by_speaker(free, split, notes)
    elif split.by == "corpus":
        folds = _by_corpus(free, split)
    else:
        clips, folds = _within_classes(clips, split)
    coded = clips.with_columns(
        pl.col("fixed").replace_strict(MARKS, return_dtype=pl.UInt8),
        pl.col("group").cast(pl.Categorical),
    )
    marks = np.stack([coded.select(pl.col("fixed").fill_null(fold))["fixed"] for fold in folds])
    return Folds.of(clips, marks)


def _fixed_split(clips: pl.DataFrame, split: Split, family_of: dict[str, str]) -> pl.Expr:
    """Give the split of each clip that is not to be dealt, and null for the others."""
    fixed = {family_of.get(corpus, corpus): "train" for corpus in split.train_only}
    for corpus in split.test_only:
        if fixed.setdefault(family_of.get(corpus, corpus), "test") != "test":
            raise ValueError(f"split: the speakers of {corpus} are both train_only and test_only.")
    is_given, given = pl.col("corpus").is_in(split.given), pl.col("given_split")
    valid = given.is_in(SPLITS).fill_null(False)
    if (bad := clips.filter(is_given & ~valid)).height:
        raise ValueError(
            f"split.given: the split of {bad['clip_id'][0]} is `{bad['given_split'][0] or ''}`. "
            "Give train, validation or test."
        )
    marked = pl.col("family").replace_strict(fixed, default=None, return_dtype=pl.String)
    return pl.when(is_given).then(given).otherwise(marked)


def _choose(test: pl.Expr, validation: pl.Expr) -> pl.Expr:
    chosen = pl.when(test).then(MARKS["test"]).when(validation).then(MARKS["validation"])
    return chosen.otherwise(MARKS["train"]).cast(pl.UInt8)


def _require_speakers(clips: pl.DataFrame) -> None:
    if (unnamed := clips.filter(pl.col("speaker").is_null())).height:
        corpus = unnamed["corpus"][0]
        raise ValueError(
            f"{corpus} does not name its speakers, so it cannot be split by speaker. Set "
            f"`split.train_only: [{corpus}]`, or `split.by: recording` to allow shared speakers."
        )


def _by_speaker(clips: pl.DataFrame, split: Split, notes: list[str]) -> list[pl.Expr]:
    rosters = speakers.make_rosters(clips, split.seed)
    large = speakers.large(rosters)
    group_of = dict(clips["speaker", "group"].unique().rows())
    present, linked = set(group_of.values()), _linked(clips)
    notes += [f"{fact}." for family, (fact, _) in linked.items() if family in large]
    if split.test_speakers:
        folds = speakers.as_listed(large or rosters, split, group_of)
    elif large:
        notes += [
            "{}, so all of it is for training. {}".format(*linked[family])
            if family in linked
            else f"{family} has fewer than three speakers, so all of it is for training."
            for family in rosters
            if family not in large
        ]
        folds = speakers.deal(large, split, present)
    else:
        folds = speakers.deal(_too_few(rosters, split, linked), split, present)
    return [_choose(spoken_by(fold.test), spoken_by(fold.validation)) for fold in folds]


def _linked(clips: pl.DataFrame) -> dict[str, tuple[str, str]]:
    """For each family in which recordings join speakers, say so, and say what else can be done."""
    found = {}
    for family in clips.filter(pl.col("group") != pl.col("speaker"))["family"].unique().sort():
        own = clips.filter(family=family)
        counts = own.group_by("speaker").agg(pl.col("path").n_unique())
        busiest, count = counts.sort("path", "speaker", descending=[True, False]).row(0)
        groups, recordings = own["group"].n_unique(), own["path"].n_unique()
        leave_out = (
            "leave out the clips of those who link the others "
            f"({busiest} is in {count:,} of {recordings:,} recordings)"
        )
        found[family] = (
            f"Clips of one recording stay in one split, which joins the {counts.height:,} speakers "
            f"of {family} into {'one group' if groups == 1 else f'{groups:,} groups'}",
            "Set `split.recordings: shared` to keep only speakers apart, or `split.by: recording` "
            f"to keep only recordings apart, or {leave_out if count > 1 else 'add recordings'}.",
        )
    return found


def _too_few(
    rosters: speakers.Rosters, split: Split, linked: dict[str, tuple[str, str]]
) -> speakers.Rosters:
    """Return what can be dealt when no family has three speakers."""
    pairs = {family: roster for family, roster in rosters.items() if len(roster) == 2}
    wants_test = split.test or split.folds
    if rosters and ((split.validation and wants_test) or not (pairs or split.fixed_tests)):
        if linked:
            fact, choices = min(linked.values())
            raise ValueError(f"{fact}: too few for training, validation and test. {choices}")
        counts = ", ".join(f"{family} has {len(roster)}" for family, roster in rosters.items())
        raise ValueError(
            f"too few speakers to keep training, validation and test apart ({counts}). Add a "
            "corpus, set `split.validation: 0` to train on one of two speakers, or set "
            "`split.by: recording` to allow shared speakers."
        )
    return pairs


def _by_corpus(clips: pl.DataFrame, split: Split) -> list[pl.Expr]:
    rosters = speakers.make_rosters(clips, split.seed)
    folds = []
    for family in clips["family"].unique().sort():
        others = {name: roster for name, roster in rosters.items() if name != family}
        large = speakers.large(others)
        validation = speakers.with_validation(large or others, [], split.validation).validation
        folds.append(_choose(pl.col("family") == family, spoken_by(validation)))
    if len(folds) + bool(split.train_only) < 2:
        raise ValueError("`split.by: corpus` needs two corpora that share no speakers.")
    return folds


def _within_classes(clips: pl.DataFrame, split: Split) -> tuple[pl.DataFrame, list[pl.Expr]]:
    """Shuffle the recordings, or the views, of each class and cut them, as the papers do."""
    keys = clips["clip_id"] + "#" + clips["view"] if split.by == "view" else clips["clip_id"]
    # A recording of several clips has no one class, so all those are cut as a class of their own.
    recordings = clips.get_column("recording", default=keys.clear(len(keys)))
    keys, is_part = recordings.fill_null(keys), pl.col("is_part")
    group = (pl.when(~is_part).then("label"), is_part, pl.col("fixed").is_null())
    clips = clips.with_columns(
        place=shuffled_place(keys, "split", split.seed), is_part=recordings.is_not_null()
    ).with_columns(
        place=pl.col("place").rank("dense").over(group).cast(pl.Int64) - 1,
        size=pl.col("place").n_unique().over(group).cast(pl.Int64),
    )
    place, size = pl.col("place"), pl.col("size")
    splits = 1 + bool(split.test or split.folds) + bool(split.validation)
    needed, free = max(int(split.folds or 0), splits), clips.filter(pl.col("fixed").is_null())
    if free.height and free["is_part"].all() and free["size"][0] < needed:
        raise ValueError(
            f"split: the clips of one recording stay in one split, so it needs {needed} "
            f"recordings and has {free['size'][0]}. Add some, or set `split.recordings: shared`."
        )

    def share(fraction: float) -> pl.Expr:
        at_least = (is_part & (size >= needed) & (fraction > 0)).cast(pl.Int64)
        return (size * fraction + 0.5).floor().cast(pl.Int64).clip(at_least)

    if isinstance(count := split.folds, int):
        blocks = [(size * n // count, size * (n + 1) // count) for n in range(count)]
    else:
        blocks = [(pl.lit(0), share(split.test))]
    return clips, [
        _choose(
            place.is_between(start, stop, "left"), (place - stop) % size < share(split.validation)
        )
        for start, stop in blocks
    ]
