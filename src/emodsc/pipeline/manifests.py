"""The files by which Hugging Face datasets, Lhotse and audformat know a folder of clips."""

import gzip
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from ruamel.yaml import YAML

from emodsc.corpora.base import Corpus

FACTS = ("clip_id", "label", "corpus", "speaker", "gender", "language", "source_label")


def write_hugging_face(folder: Path, rows: pl.DataFrame, about: str) -> None:
    files = []
    for (split,), clips in rows.group_by("split", maintain_order=True):
        name = pl.col("file").str.strip_prefix(f"{split}/").alias("file_name")
        table = clips.select(name, *FACTS, "duration").to_arrow()
        # datasets takes only Arrow's plain strings, and polars writes large ones.
        plain = [(column, "string") for column in ("file_name", *FACTS)] + [("duration", "f8")]
        pq.write_table(table.cast(pa.schema(plain)), folder / f"{split}/metadata.parquet")
        files.append({"split": split, "path": f"{split}/*"})
    with (folder / "README.md").open("w", encoding="utf-8") as readme:
        readme.write("---\n")
        YAML().dump({"configs": [{"config_name": "default", "data_files": files}]}, readme)
        # Indented, so that Markdown shows the text as it is.
        readme.write("---\n\n" + "".join(f"    {line}\n" for line in about.splitlines()))


def write_lhotse(folder: Path, rows: pl.DataFrame, final: Path) -> None:
    """Lhotse opens audio from the working directory, so the paths are absolute, under `final`."""
    (folder / "lhotse").mkdir()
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
                "custom": {"emotion": row["label"], "corpus": row["corpus"]},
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
    schemes["emotion"]["labels"] = rows["label"].unique().sort().to_list()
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
