"""The pipeline's own tables: Parquet with a format version and a few facts in the metadata."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from emodsc.errors import EmodscError, require_version
from emodsc.files import replacing, require_output


def write_frame(path: Path, frame: pl.DataFrame, version: int, **facts: Any) -> None:
    with replacing(path) as temporary:
        metadata = {"emodsc": json.dumps({"version": version, **facts})}
        frame.rechunk().write_parquet(temporary, metadata=metadata)


def read_frame(path: Path, *versions: int) -> tuple[pl.DataFrame, dict[str, Any]]:
    content = require_output(path).read_bytes()
    try:
        facts = json.loads(pl.read_parquet_metadata(content).get("emodsc", "{}"))
        frame = pl.read_parquet(content)
    except pl.exceptions.PolarsError:
        raise EmodscError(f"{path} is damaged. Delete it and run `dvc repro --force`.") from None
    require_version(path, facts.pop("version", None), *versions)
    return frame, facts
