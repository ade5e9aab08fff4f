"""From the catalog to a data set: label, split, balance, audit."""

import polars as pl

from emodsc.dataset.audit import audit
from emodsc.dataset.balance import listed_clips, undersample
from emodsc.dataset.catalog import usable
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.duplicates import with_duplicate_reasons
from emodsc.dataset.labels import labelled, map_labels
from emodsc.dataset.settings import Balance, DatasetSettings, Split
from emodsc.dataset.split import split_clips
from emodsc.settings import explained
from emodsc.workspace import Workspace

_COLUMNS = ("clip_id", "label", "fold", "split", "view", "corpus", "speaker", "gender", "take")


def build_dataset(
    name: str, catalog: pl.DataFrame, settings: DatasetSettings, workspace: Workspace
) -> Dataset:
    notes: list[str] = []
    with explained("params.yaml", "datasets", name):
        absent = sorted(set(settings.corpora) - set(catalog["corpus"].unique()))
        if len(absent) == len(settings.corpora):
            raise ValueError("none of its corpora is at hand. `emodsc corpora` says what to do.")
        clips = usable(catalog).filter(pl.col("corpus").is_in(settings.corpora))
        label_map = map_labels(clips, settings, notes)
        if empty := [name for name in settings.corpora if name not in (*label_map, *absent)]:
            raise ValueError(f"`labels` keeps no clip of {empty[0]}. Change it, or `corpora`.")
        clips = _without_duplicates(labelled(clips, label_map), notes)
        rows = _split_and_balance(clips, settings, workspace, notes)
        classes = rows["label"].unique().sort().to_list()
        if len(classes) < 2:
            raise ValueError(f"only {len(classes)} class is left, and a model needs two.")
        rows = _with_trainable_classes(rows, settings.split, notes)
    rows = rows.select(column for column in _COLUMNS if column in rows.columns)
    rows = rows.sort("fold", "clip_id", *(["view"] if "view" in rows.columns else []))
    audit(name, rows, settings.split.by)
    return Dataset(
        rows=rows,
        classes=rows["label"].unique().sort().to_list(),
        corpora=sorted(label_map),
        absent=absent,
        label_map=label_map,
        split_by=settings.split.by,
        protocol=settings.split.protocol,
        class_weights=settings.balance.by == "weights",
        notes=notes,
    )


def _without_duplicates(clips: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """The catalog has dealt with duplicates inside each corpus. These lie in two."""
    kept = usable(with_duplicate_reasons(clips, "label")).sort("clip_id")
    if lost := clips.height - kept.height:
        notes.append(f"{lost:,} clips are left out because another corpus has the same audio.")
    return kept


def _split_and_balance(
    clips: pl.DataFrame, settings: DatasetSettings, workspace: Workspace, notes: list[str]
) -> pl.DataFrame:
    balance = settings.balance
    listed = None
    if balance.clips:
        listed = listed_clips(workspace.user_file(balance.clips))
        found = clips["clip_id"].is_in(listed.implode()).sum()
        if not found:
            raise ValueError(f"{balance.clips} lists no clip of this data set.")
        if found < len(listed):
            notes.append(f"{len(listed) - found:,} clips in {balance.clips} are not available.")
    if balance.order == "before_split":
        return split_clips(clips.filter(_kept(clips, balance, listed)), settings.split, notes)
    return pl.concat(
        fold.filter(
            (pl.col("split") != "train") | _kept(fold.filter(split="train"), balance, listed)
        )
        for fold in split_clips(clips, settings.split, notes).partition_by("fold")
    )


def _kept(clips: pl.DataFrame, balance: Balance, listed: pl.Series | None) -> pl.Expr:
    if balance.by == "undersample" and clips.height:
        listed = undersample(clips, balance.seed)
    return pl.lit(True) if listed is None else pl.col("clip_id").is_in(listed.implode())


def _with_trainable_classes(rows: pl.DataFrame, split: Split, notes: list[str]) -> pl.DataFrame:
    """No model can name a class that it never trained on."""
    trained = (pl.col("split") == "train").any().over("fold", "label")
    for fold, label in rows.filter(~trained).select("fold", "label").unique().sort(pl.all()).rows():
        if split.by not in ("corpus", "matrix") and not split.fixed_tests:
            raise ValueError(
                f"no clip of `{label}` is left for training in fold {fold}: too few speakers have "
                "it. Leave it out with `labels`, or change `split`."
            )
        notes.append(f"Fold {fold} has no training clips of {label}, so it does not score {label}.")
    kept = rows.filter(trained)
    for fold in rows["fold"].unique().sort():
        here = kept.filter(fold=fold)
        if here["label"].n_unique() < 2 or not here.filter(split="test").height:
            raise ValueError(
                f"fold {fold} needs test clips, and training clips of two classes. "
                "Add clips, or change `split`."
            )
        if split.validation and not here.filter(split="validation").height:
            notes.append(f"Fold {fold} has no validation clips, so its last epoch counts.")
    return kept
