"""`emodsc export`: one fold as trimmed audio, for Hugging Face datasets, Lhotse and audformat."""

import gzip
import json
import re
from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from ruamel.yaml import YAML

from emodsc.audio.clips import Clip, sections
from emodsc.audio.trim import Trim
from emodsc.audio.write import write_audio
from emodsc.core.errors import EmodscError, suggest
from emodsc.core.files import replacing
from emodsc.core.hashing import digest
from emodsc.core.workers import in_batches, run_in_pool
from emodsc.corpora.base import SCALES, Corpus
from emodsc.dataset.build import build_dataset
from emodsc.dataset.catalog import STRETCH, has_stretches, read_catalog
from emodsc.dataset.dataset import Dataset
from emodsc.pipeline.features import locate_clips
from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace
from emodsc.store.rows import HashedClip, Views, read_unchanged

FACTS = ("clip_id", "label", "corpus", "speaker", "gender", "language", "source_label")
_EXTRAS = {
    **dict.fromkeys((*SCALES, "source_start", "source_end"), "float"),
    **{"source_channel": "int", "source_path": "str", "ratings": "str"},
}
"""What is written only if some clip has it, with audformat's name for its type."""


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
    about = describe(name, dataset.protocol, [*map(params.corpus, dataset.corpora)])
    with replacing(folder) as temporary:
        for split in rows["split"].unique():
            (temporary / split).mkdir(parents=True)
        clips = locate_clips(workspace, params, rows)
        targets = [temporary / file for file in rows["file"]]
        sources = [clip.source for clip in clips if isinstance(clip.source, Clip)]
        jobs = list(map(Exported, clips, map(sections(), sources), targets, rows["sample_rate"]))
        jobs.sort(key=(section := attrgetter("section")))
        write = partial(write_clips, trim=params.trim)
        lengths = dict(in_batches(run_in_pool, write, jobs, "export", section))
        rows = rows.with_columns(samples=pl.col("clip_id").replace_strict(lengths))
        rows = rows.with_columns(duration=pl.col("samples") / pl.col("sample_rate"))
        write_hugging_face(temporary, rows, about)
        write_lhotse(temporary, rows, folder)
        write_audformat(temporary, rows, name, about)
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
    rows = rows.join(catalog, on="clip_id", maintain_order="left")
    # Under other names, or a reader would take them for a stretch of the exported file.
    origin = {f"source_{name}": name for name in ("path", *STRETCH)}
    return dataset, rows.with_columns(**origin) if has_stretches(rows) else rows


def _extras(rows: pl.DataFrame) -> list[str]:
    return [name for name in _EXTRAS if name in rows and rows[name].count()]


def _file_name(clip_id: str) -> str:
    """Safe on any file system, and distinct even on one that ignores case."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', clip_id)[:100]}-{digest(clip_id)[:10]}.flac"


class Exported(NamedTuple):
    clip: HashedClip
    section: tuple[str, int]
    target: Path
    sample_rate: int


def write_clips(jobs: list[Exported], trim: Trim) -> list[tuple[str, int]]:
    """Return each clip's id and number of samples."""
    by_clip, lengths = {job.clip: job for job in jobs}, []
    for clip, audio in read_unchanged(by_clip):
        *_, target, rate = by_clip[clip]
        samples = Views.of(clip, audio, trim).get(rate)[0].samples
        write_audio(target, samples.clip(-1, 1), rate, "PCM_24")
        lengths.append((clip.clip_id, len(samples)))
    return lengths


def write_hugging_face(folder: Path, rows: pl.DataFrame, about: str) -> None:
    files, facts = [], [*FACTS, "duration", *_extras(rows)]
    for (split,), clips in rows.group_by("split", maintain_order=True):
        name = pl.col("file").str.strip_prefix(f"{split}/").alias("file_name")
        table = clips.select(name, *facts).to_arrow()
        plain = pa.schema(field.with_type(_plain(field.type)) for field in table.schema)
        pq.write_table(table.cast(plain), folder / f"{split}/metadata.parquet")
        files.append({"split": split, "path": f"{split}/*"})
    with (folder / "README.md").open("w", encoding="utf-8") as readme:
        readme.write("---\n")
        YAML().dump({"configs": [{"config_name": "default", "data_files": files}]}, readme)
        # Indented, so that Markdown shows the text as it is.
        readme.write("---\n\n" + "".join(f"    {line}\n" for line in about.splitlines()))


def _plain(kind: pa.DataType) -> pa.DataType:
    """datasets takes only Arrow's plain strings and lists, and polars writes large ones."""
    if pa.types.is_large_list(kind):
        return pa.list_(pa.struct(each.with_type(_plain(each.type)) for each in kind.value_type))
    return pa.string() if pa.types.is_large_string(kind) else kind


def write_lhotse(folder: Path, rows: pl.DataFrame, final: Path) -> None:
    """Lhotse opens audio from the working directory, so the paths are absolute, under `final`."""
    (folder / "lhotse").mkdir()
    customs = ["corpus", *_extras(rows)]
    for (split,), clips in rows.group_by("split", maintain_order=True):
        recordings = (
            {
                "id": row["clip_id"],
                "sources": [{"type": "file", "channels": [0], "source": str(final / row["file"])}],
                "sampling_rate": row["sample_rate"],
                "num_samples": row["samples"],
                "duration": row["duration"],
                "channel_ids": [0],
            }
            for row in clips.iter_rows(named=True)
        )
        supervisions = (
            {
                **dict.fromkeys(("id", "recording_id"), row["clip_id"]),
                "start": 0.0,
                "channel": 0,
                **{key: row[key] for key in ("duration", "speaker", "gender", "language")},
                "custom": {"emotion": row["label"], **{k: row[k] for k in customs}},
            }
            for row in clips.iter_rows(named=True)
        )
        _write_lines(folder / f"lhotse/recordings_{split}.jsonl.gz", recordings)
        _write_lines(folder / f"lhotse/supervisions_{split}.jsonl.gz", supervisions)


def _write_lines(path: Path, items: Iterable[dict[str, Any]]) -> None:
    with gzip.open(path, "wt", encoding="utf-8") as file:
        file.writelines(json.dumps(item) + "\n" for item in items)


def write_audformat(folder: Path, rows: pl.DataFrame, name: str, about: str) -> None:
    columns = {"emotion" if fact == "label" else fact: fact for fact in FACTS}
    schemes: dict[str, dict[str, Any]] = {column: {"dtype": "str"} for column in columns}
    if classes := rows["label"].drop_nulls().unique().sort().to_list():
        schemes["emotion"]["labels"] = classes
    columns |= {extra: extra for extra in _extras(rows)}
    schemes |= {extra: {"dtype": _EXTRAS[extra]} for extra in _extras(rows)}
    # A column for each rater, as audformat has them, would be thousands for a crowd.
    texts = [each and json.dumps(each, ensure_ascii=False) for each in rows["ratings"].to_list()]
    rows = rows.with_columns(ratings=pl.Series(texts, dtype=pl.String))
    splits, tables = {}, {}
    for (split,), clips in rows.group_by("split", maintain_order=True):
        clips.select("file", **columns).write_parquet(folder / f"db.{split}.parquet")
        splits[split] = {"type": "dev" if split == "validation" else split}
        described = {column: {"scheme_id": column} for column in columns}
        tables[split] = {"type": "filewise", "split_id": split, "columns": described}
    header = {"name": name, "description": about, "source": "emodsc", "usage": "research"}
    yaml = YAML()
    # audformat reads YAML 1.1, in which a label such as `no` needs quotes.
    yaml.version = (1, 1)
    yaml.dump(
        {**header, "schemes": schemes, "splits": splits, "tables": tables}, folder / "db.yaml"
    )


def describe(name: str, protocol: str, corpora: Sequence[Corpus]) -> str:
    credits = [
        f"{each.name}: {each.licence}. {each.citation}"
        + ("" if each.shareable else " Not to be passed on.")
        for each in corpora
    ]
    return "\n".join([f"The data set {name}, exported by emodsc. Protocol: {protocol}.", *credits])
