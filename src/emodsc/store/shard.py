"""The shard format: a Parquet file with a row for each clip."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from emodsc.audio.types import Floats
from emodsc.errors import require_version
from emodsc.files import replacing
from emodsc.store.checksum import checksum, verified_bytes

VERSION = 1
_TEXT_COLUMNS = ("clip_id", "audio_hash", "draw")


class Shard(NamedTuple):
    clip_ids: list[str]
    audio_hashes: list[str]
    draws: list[str]
    """Each view's random choices, as JSON."""
    values: Floats
    """Shape (clips, *feature shape)."""


def write_shard(folder: Path, stem: str, shard: Shard) -> Path:
    shape = shard.values.shape[1:]
    numbers = pa.array(shard.values.ravel(), pa.float32())
    kind = pa.list_(pa.field("element", pa.float32(), nullable=False), int(np.prod(shape)))
    table = pa.Table.from_arrays(
        [*map(pa.array, shard[:3]), pa.FixedSizeListArray.from_arrays(numbers, type=kind)],
        names=[*_TEXT_COLUMNS, "values"],
        metadata={"emodsc": json.dumps({"version": VERSION, "shape": shape})},
    )
    sink = pa.BufferOutputStream()
    # Floats hardly compress and never repeat, so these would only cost time.
    pq.write_table(table, sink, compression="none", use_dictionary=False, write_statistics=False)
    content = memoryview(sink.getvalue())
    path = folder / f"{stem}-{checksum(content)}.parquet"
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path


def read_shard(path: Path) -> Shard:
    """Raise `DamagedShard` unless the bytes are those that were written."""
    table = pq.ParquetFile(pa.BufferReader(verified_bytes(path))).read(use_threads=False)
    facts = json.loads(table.schema.metadata[b"emodsc"])
    require_version(path, facts["version"], VERSION)
    values = table["values"].combine_chunks().flatten().to_numpy()
    clip_ids, hashes, draws = (table[column].to_pylist() for column in _TEXT_COLUMNS)
    return Shard(clip_ids, hashes, draws, values.reshape(len(table), *facts["shape"]))


def peek_hashes(path: Path) -> list[str]:
    """Return the audio hashes that a shard claims to hold, without reading its values."""
    try:
        with pq.ParquetFile(path) as file:
            return list(file.read(["audio_hash"], use_threads=False)["audio_hash"].to_pylist())
    except (OSError, ValueError, KeyError, pa.ArrowException):
        return []
