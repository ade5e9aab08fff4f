"""Hugging Face's Parquet files, which may hold the audio itself."""

import json
import re
from collections.abc import Iterator
from typing import Any

from emodsc.corpora.base import is_audio_name

_BATCH_ROWS = 16


def audio_column(parquet: Any) -> str | None:
    """Return the first column of `bytes` and `path`."""
    for column in parquet.schema_arrow:
        if {"bytes", "path"} <= set(getattr(column.type, "names", ())):
            return str(column.name)
    return None


def audio_paths(parquet: Any, column: str) -> list[str]:
    return [(each or {}).get("path") or "" for each in _cells(parquet.read([f"{column}.path"]))]


def member_names(paths: list[str]) -> list[str]:
    """Name each row's audio as its path does, or by its number where those do not tell it apart."""
    names = [re.sub(r"[^\w ()+,.@-]", "_", re.split(r"[/\\]", path)[-1])[-60:] for path in paths]
    if len({name.casefold() for name in names if is_audio_name(name) and name[0] != "."}) < len(
        names
    ):
        names = [f"{number:06}_{name}".rstrip("_") for number, name in enumerate(names)]
    # The decoder goes by a file's content.
    return [name if is_audio_name(name) else f"{name}.wav" for name in names]


def embedded_audio(parquet: Any) -> Iterator[tuple[str, bytes]]:
    if column := audio_column(parquet):
        batches = parquet.iter_batches(_BATCH_ROWS, columns=[f"{column}.bytes"])
        cells = (cell for batch in batches for cell in _cells(batch))
        for name, cell in zip(member_names(audio_paths(parquet, column)), cells, strict=True):
            if cell and cell["bytes"] is not None:
                yield name, cell["bytes"]


def class_names(parquet: Any) -> dict[str, list[str]]:
    """Return the names that each column's numbers stand for."""
    about = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    features = about.get("info", {}).get("features", {})
    return {name: own["names"] for name, own in features.items() if "names" in own}


def _cells(table: Any) -> Any:
    return table.column(0).to_pylist()
