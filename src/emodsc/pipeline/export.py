"""`emodsc export`: one fold of a data set as trimmed audio, with manifests."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from emodsc.audio.trim import Trim
from emodsc.audio.write import write_audio
from emodsc.core.errors import EmodscError, suggest
from emodsc.core.files import replacing
from emodsc.core.hashing import digest
from emodsc.core.workers import in_batches, run_in_pool
from emodsc.dataset.build import build_dataset
from emodsc.dataset.catalog import read_catalog
from emodsc.dataset.dataset import Dataset
from emodsc.pipeline import manifests
from emodsc.pipeline.locations import locate_clips
from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace
from emodsc.store.rows import Clip, Views


def export_dataset(
    workspace: Workspace, params: Params, name: str, folder: Path, fold: int, rate: int | None
) -> int:
    """Return the number of clips written. `folder` appears whole or not at all."""
    folder = folder.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder == Path.cwd()):
        raise EmodscError(f"{folder} is in use. Choose a new folder.")
    dataset, rows = _rows(workspace, params, name, fold)
    rows = rows.with_columns(
        file=pl.col("split") + "/" + pl.Series(map(_file_name, rows["clip_id"])),
        sample_rate=rate or pl.col("sample_rate"),
    )
    about = manifests.describe(name, dataset.protocol, [*map(params.corpus, dataset.corpora)])
    with replacing(folder) as temporary:
        for split in rows["split"].unique():
            (temporary / split).mkdir(parents=True)
        clips = locate_clips(workspace, params, rows)
        targets = [temporary / file for file in rows["file"]]
        jobs = list(map(Exported, clips, targets, rows["sample_rate"]))
        lengths = in_batches(run_in_pool, partial(write_clips, trim=params.trim), jobs, "export")
        rows = rows.with_columns(samples=pl.Series(lengths))
        rows = rows.with_columns(duration=pl.col("samples") / pl.col("sample_rate"))
        manifests.write_hugging_face(temporary, rows, about)
        manifests.write_lhotse(temporary, rows, folder)
        manifests.write_audformat(temporary, rows, name, about)
    return rows.height


def _rows(
    workspace: Workspace, params: Params, name: str, fold: int
) -> tuple[Dataset, pl.DataFrame]:
    if name not in params.datasets:
        raise EmodscError(f"Unknown data set `{name}`. {suggest(name, params.datasets)}")
    if params.datasets[name].split.by == "view":
        raise EmodscError(f"{name} is split by view, so a recording has no one split to go in.")
    catalog, dataset = read_catalog(workspace.catalog), Dataset.read(workspace.dataset(name))
    if not build_dataset(name, catalog, params.datasets[name], workspace).folds.equals(
        dataset.folds
    ):
        raise EmodscError(f"The data set {name} is out of date. Run `dvc repro dataset` first.")
    rows = dataset.folds.rows(fold).select("clip_id", "label", "split")
    if not rows.height:
        raise EmodscError(f"{name} has folds 0 to {len(dataset.folds) - 1}.")
    return dataset, rows.join(catalog, on="clip_id", maintain_order="left")


def _file_name(clip_id: str) -> str:
    """Safe on any file system, and distinct even on one that ignores case."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', clip_id)[:100]}-{digest(clip_id)[:10]}.flac"


class Exported(NamedTuple):
    clip: Clip
    target: Path
    sample_rate: int


def write_clips(clips: list[Exported], trim: Trim) -> list[int]:
    """Return each clip's number of samples."""
    lengths = []
    for clip, target, rate in clips:
        samples = Views.read(clip, trim).get(rate)[0].samples
        write_audio(target, samples.clip(-1, 1), rate, "PCM_24")
        lengths.append(len(samples))
    return lengths
