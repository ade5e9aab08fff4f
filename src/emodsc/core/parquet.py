"""The pipeline's own tables: Parquet with a format version and a few facts in the metadata."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from emodsc.core.errors import EmodscError, require_version
from emodsc.core.files import replacing, require_output


def write_frame(path: Path, frame: pl.DataFrame, version: int, **facts: Any) -> None:
    with replacing(path) as temporary:
        frame.rechunk().write_parquet(temporary, metadata=_metadata(version, facts))


def write_blocks(path: Path, blocks: Iterator[pa.Table], version: int, **facts: Any) -> None:
    """Write a table that is never held whole. Dictionary columns will read as plain ones."""
    first = next(blocks)
    with (
        replacing(path) as temporary,
        pq.ParquetWriter(temporary, first.schema, compression="zstd", store_schema=False) as file,
    ):
        file.add_key_value_metadata(_metadata(version, facts))
        for block in chain([first], blocks):
            file.write_table(block)


def _metadata(version: int, facts: dict[str, Any]) -> dict[str, str]:
    return {"emodsc": json.dumps({"version": version, **facts})}


def read_frame(path: Path, *versions: int) -> tuple[pl.DataFrame, dict[str, Any]]:
    with scanning(path, *versions) as (frame, facts):
        return frame.collect(), facts


@contextmanager
def scanning(path: Path, *versions: int) -> Iterator[tuple[pl.LazyFrame, dict[str, Any]]]:
    content = require_output(path).read_bytes()
    try:
        facts = json.loads(pl.read_parquet_metadata(content).get("emodsc", "{}"))
        require_version(path, facts.pop("version", None), *versions)
        yield pl.scan_parquet(content), facts
    except pl.exceptions.PolarsError:
        raise EmodscError(f"{path} is damaged. Delete it and run `dvc repro --force`.") from None
