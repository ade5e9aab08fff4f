"""From the catalog to a data set: label, split, balance, audit."""

import numpy as np
import polars as pl

from emodsc.core.folders import UserFiles
from emodsc.core.settings import explained
from emodsc.corpora.base import SCALES
from emodsc.dataset.agreement import with_kept_ratings
from emodsc.dataset.audit import audit
from emodsc.dataset.balance import listed_clips, undersample
from emodsc.dataset.catalog import completed, usable
from emodsc.dataset.dataset import Corrections, Dataset, LabelMap
from emodsc.dataset.duplicates import with_duplicate_reasons
from emodsc.dataset.folds import MARKS, Folds, Mask, numbered
from emodsc.dataset.labels import labelled, with_classes, without_scored_ties
from emodsc.dataset.settings import UNSEEN_CORPORA, Balance, DatasetSettings, Split
from emodsc.dataset.split import split_clips
from emodsc.dataset.targets import rated, require_trainable, with_targets


def build_dataset(
    name: str,
    catalog: pl.DataFrame,
    settings: DatasetSettings,
    user: UserFiles,
    source: str = "params.yaml: datasets.",
) -> Dataset:
    notes: list[str] = []
    with explained(source + name):
        absent = sorted(set(settings.corpora) - set(catalog["corpus"].unique()))
        if len(absent) == len(settings.corpora):
            raise ValueError("none of its corpora is at hand. `emodsc corpora` says what to do.")
        clips = completed(usable(catalog)).filter(pl.col("corpus").is_in(settings.corpora))
        targets: list[str] = list(settings.targets)
        clips, label_map, corrections = (
            (with_targets(clips, targets, notes), LabelMap(), Corrections())
            if targets
            else with_classes(catalog, settings, user, notes)
        )
        clips = with_kept_ratings(clips, label_map, targets)
        corpora = clips["corpus"].unique().sort().to_list()
        if empty := [name for name in settings.corpora if name not in (*corpora, *absent)]:
            raise ValueError(f"`labels` keeps no clip of {empty[0]}. Change it, or `corpora`.")
        clips = _without_duplicates(clips.drop({*SCALES} - {*targets}), notes)
        folds = _split_and_balance(clips, settings, user, notes)
        if targets:
            require_trainable(folds, targets)
        else:
            folds = _with_trainable_classes(
                without_scored_ties(folds, clips), settings.split, notes
            )
        if settings.split.validation:
            notes += [
                f"Fold {fold} has no validation clips, so its last epoch counts."
                for fold, marks in enumerate(folds.marks)
                if MARKS["validation"] not in marks
            ]
    audit(name, folds, settings.split.by)
    tested = set(folds.clips["corpus"].filter(folds.ever_in("test")))
    is_across = settings.split.by == "speaker" and tested <= set(settings.split.test_only)
    return Dataset(
        folds=folds,
        classes=folds.clips["label"].drop_nulls().unique().sort().to_list(),
        corpora=corpora,
        absent=absent,
        label_map=label_map,
        split_by=settings.split.by,
        protocol=UNSEEN_CORPORA if is_across else settings.split.protocol,
        class_weights=settings.balance.by == "weights" and not targets,
        notes=notes,
        shares_recordings=settings.split.shares_recordings,
        targets=targets,
        votes=settings.votes.model_dump() if settings.votes else None,
        corrections=corrections,
    )


def pool(dataset: Dataset, catalog: pl.DataFrame) -> pl.DataFrame:
    """Return the clips that the data set drew on, before it was split and balanced."""
    own = catalog.filter(pl.col("corpus").is_in(dataset.corpora))
    return rated(own, dataset.targets) if dataset.targets else labelled(own, dataset)


def _without_duplicates(clips: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """The catalog has dealt with duplicates inside each corpus. These lie in two."""
    kept = usable(with_duplicate_reasons(clips, "label")).sort("clip_id")
    if lost := clips.height - kept.height:
        notes.append(f"{lost:,} clips are left out because another corpus has the same audio.")
    return kept


def _split_and_balance(
    clips: pl.DataFrame, settings: DatasetSettings, user: UserFiles, notes: list[str]
) -> Folds:
    balance = settings.balance
    listed = None
    if balance.clips:
        listed = listed_clips(user.user_file(balance.clips))
        found = clips["clip_id"].is_in(listed.implode()).sum()
        if not found:
            raise ValueError(f"{balance.clips} lists no clip of this data set.")
        if found < len(listed):
            notes.append(f"{len(listed) - found:,} clips in {balance.clips} are not available.")
    if balance.order == "before_split":
        whole = np.ones((1, clips.height), bool)
        kept = clips.filter(_kept(clips, whole, balance, listed)[0])
        return split_clips(kept, settings.split, notes)
    folds = split_clips(clips, settings.split, notes)
    trains = folds.marks == MARKS["train"]
    return Folds.of(
        folds.clips, folds.marks * (~trains | _kept(folds.clips, trains, balance, listed))
    )


def _kept(clips: pl.DataFrame, among: Mask, balance: Balance, listed: pl.Series | None) -> Mask:
    if balance.by == "undersample" and clips["label"].count():
        return undersample(clips, among, balance.seed)
    return among if listed is None else among & clips["clip_id"].is_in(listed.implode()).to_numpy()


def _with_trainable_classes(folds: Folds, split: Split, notes: list[str]) -> Folds:
    """No model can name a class that it never trained on."""
    names, labels = folds.clips["label"].unique().sort(), numbered(folds.clips, "label")
    if len(names) < 2:
        raise ValueError(f"only {len(names)} class is left, and a model needs two.")
    kept = folds.marks.copy()
    for fold, marks in enumerate(kept):
        trained = np.bincount(labels[marks == MARKS["train"]], minlength=len(names)) > 0
        untrained = ~trained[labels] & (marks > 0)
        for label in names.gather(np.unique(labels[untrained])):
            if split.by not in ("corpus", "matrix") and not split.fixed_tests:
                raise ValueError(
                    f"no clip of `{label}` is left for training in fold {fold}: too few speakers "
                    "have it. Leave it out with `labels`, or change `split`."
                )
            notes.append(
                f"Fold {fold} has no training clips of {label}, so it does not score {label}."
            )
        marks[untrained] = 0
        if trained.sum() < 2 or MARKS["test"] not in marks:
            raise ValueError(
                f"fold {fold} needs test clips, and training clips of two classes. "
                "Add clips, or change `split`."
            )
    return Folds.of(folds.clips, kept)
