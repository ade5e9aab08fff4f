"""Label schemes: from each corpus's own labels, or its raters' votes, to a data set's classes."""

import polars as pl

from emodsc.core.errors import suggest
from emodsc.core.folders import UserFiles
from emodsc.corpora.base import EMOTIONS, harmonise
from emodsc.dataset.catalog import completed, families, is_built_in, usable
from emodsc.dataset.corrections import read_corrections
from emodsc.dataset.dataset import Corrections, Dataset, LabelMap
from emodsc.dataset.folds import MARKS, Folds
from emodsc.dataset.settings import DatasetSettings
from emodsc.dataset.votes import NO_VOTES, Verdict, Votes, count_votes

_WORDS = pl.col("ratings").list.eval(pl.element().struct["label"].drop_nulls())
_HAS_VOTES = _WORDS.list.len().fill_null(0) > 0


def _by_votes(votes: Votes | None) -> pl.Expr:
    return _HAS_VOTES if votes else _HAS_VOTES & pl.col("source_label").is_null()


def map_labels(clips: pl.DataFrame, settings: DatasetSettings, notes: list[str]) -> LabelMap:
    by_votes = _by_votes(settings.votes)
    if settings.votes and not clips.select(by_votes.any()).item():
        raise ValueError("`votes` is set, but no clip has raters' votes. Add some, or remove it.")
    words = pl.concat(
        [
            clips.select("corpus", "clip_id", own="source_label", counts=~by_votes),
            clips.filter(_HAS_VOTES)
            .select("corpus", "clip_id", own=_WORDS, counts=by_votes)
            .explode("own"),
        ]
    ).drop_nulls("own")
    first = pl.col("clip_id").filter("counts").first()
    found = words.group_by("corpus", "own").agg(first).sort("corpus", "own").rows()
    scheme = settings.labels
    if scheme == "emodsc":
        scheme = EMOTIONS
    elif scheme == "own":
        if len(set(families(clips).values())) > 1:
            raise ValueError(
                "`labels: own` suits one corpus, since corpora name the same emotion differently. "
                "Give `emodsc`, or a mapping."
            )
        scheme = tuple(own for _, own, _ in found)
    pairs = scheme.items() if isinstance(scheme, dict) else ((each, each) for each in scheme)
    classes = {key.strip().lower(): to and to.strip() for key, to in pairs}
    known = dict.fromkeys([*(own for _, own, _ in found), *EMOTIONS])
    for key in classes:
        if key not in known:
            hint = f"Did you mean `{harmonise(key)}`?" if harmonise(key) else suggest(key, known)
            raise ValueError(f"labels: no clip is labelled `{key}`. {hint}")
    built_in = set(clips.filter(is_built_in(clips))["corpus"].unique())
    label_map: LabelMap = {}
    for corpus, own, example in found:
        if label := classes.get(own, classes.get(harmonise(own) or own)):
            label_map.setdefault(corpus, {})[own] = label
        elif example and corpus not in built_in and own not in classes:
            if settings.labels == "emodsc":
                raise ValueError(
                    f"{example} has the label `{own}`, which is none of the seven emotions. "
                    f"{suggest(own, EMOTIONS)} Mend it, rename it under `corpora.{corpus}.labels` "
                    "(to null to leave it out), or set `labels: own`."
                )
            notes.append(f"`labels` leaves out the label `{own}`, as of {example}.")
    return label_map


def with_classes(
    catalog: pl.DataFrame, settings: DatasetSettings, user: UserFiles, notes: list[str]
) -> tuple[pl.DataFrame, LabelMap, Corrections]:
    """Return the clips that get a class, and what it takes to label them again."""
    clips = completed(usable(catalog)).filter(pl.col("corpus").is_in(settings.corpora))
    label_map = map_labels(clips, settings, notes)
    clips, corrections = _judged(clips, label_map, settings.votes), Corrections()
    if table := settings.corrections:
        absent = set(settings.corpora) - set(catalog["corpus"].unique())
        given = clips.drop_nulls("label")
        corrections = read_corrections(user.user_file(table), catalog, given, label_map, absent)
        before, clips = clips["label"], _corrected(clips, corrections)
        changed = clips.filter(clips["label"].ne_missing(before))["label"]
        notes.append(
            f"{table} changes the label of {changed.count():,} clips, and leaves out "
            f"{changed.null_count():,}."
        )
        if others := len(corrections.keys() - set(clips["clip_id"])):
            notes.append(f"{others:,} clips in {table} are unusable, or of other corpora.")
    doubts = clips.drop_nulls("doubt").group_by("corpus", "doubt", pl.col("label").is_null())
    for corpus, doubt, left_out, count, first in sorted(
        doubts.agg(pl.len(), pl.min("clip_id")).rows()
    ):
        fate = "left out" if left_out else "trained on, but never scored"
        notes.append(f"{count:,} clips of {corpus} {doubt}, and are {fate} (first: {first}).")
    if settings.votes and (lone := clips.filter(~_HAS_VOTES)["label"].count()):
        notes.append(f"{lone:,} clips have no votes, so their one label counts.")
    return clips.drop_nulls("label"), label_map, corrections


def labelled(catalog: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Return the usable clips that the data set gives a class, with a `label` column."""
    return judged(catalog, dataset).drop_nulls("label")


def judged(catalog: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Return all the usable clips, with the `label` and the `doubt` of their verdicts."""
    clips = completed(usable(catalog))
    votes = None if dataset.votes is None else Votes(**dataset.votes)
    clips = _judged(clips, dataset.label_map, votes)
    return _corrected(clips, dataset.corrections)


def without_scored_ties(folds: Folds, clips: pl.DataFrame) -> Folds:
    """A tie is a sound target to learn from, but gives no answer to score against."""
    if not (tied := clips.drop_nulls("doubt")["clip_id"]).len():
        return folds
    is_tied = folds.clips["clip_id"].is_in(tied.implode()).to_numpy()
    return Folds.of(folds.clips, folds.marks * (~is_tied | (folds.marks == MARKS["train"])))


def _judged(clips: pl.DataFrame, label_map: LabelMap, votes: Votes | None) -> pl.DataFrame:
    """Add the fields of a `Verdict`, but `shares` only if they are asked for."""
    rule = votes or Votes()

    def verdict(clip_id: str, corpus: str, own: str | None, words: list[str] | None) -> Verdict:
        classes = label_map.get(corpus, {})
        if words:
            return count_votes(clip_id, words, own, classes, rule)
        return Verdict(classes.get(own)) if own else Verdict(doubt=NO_VOTES)

    rows = clips.select("clip_id", "corpus", "source_label", pl.when(_by_votes(votes)).then(_WORDS))
    verdicts = pl.DataFrame(
        [tuple(verdict(*row)) for row in rows.iter_rows()],
        schema=dict.fromkeys(Verdict._fields, pl.String),
        orient="row",
    )
    return clips.with_columns(verdicts if rule.by == "shares" else verdicts.drop("shares"))


def _corrected(clips: pl.DataFrame, corrections: Corrections) -> pl.DataFrame:
    """A correction outranks the votes."""
    if not corrections:
        return clips
    clip = pl.col("clip_id")
    return clips.with_columns(
        pl.when(~clip.is_in(list(corrections))).then(pl.col("^(shares|doubt)$")),
        label=clip.replace_strict(corrections, default=pl.col("label"), return_dtype=pl.String),
    )
