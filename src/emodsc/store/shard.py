"""Writing and reading shards, in the format that suits their feature."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import pyarrow as pa

from emodsc.audio.types import Floats
from emodsc.core.errors import require_version
from emodsc.core.files import replacing
from emodsc.store import npz_shard, parquet_shard
from emodsc.store.checksum import DamagedShard, checksum, require_checksum

VERSION = 1
_FORMATS = {".parquet": parquet_shard, ".npz": npz_shard}
_TEXT_COLUMNS = ("clip_id", "audio_hash", "draw")


class Shard(NamedTuple):
    clip_ids: list[str]
    audio_hashes: list[str]
    draws: list[str]
    """Each view's random choices, as JSON."""
    values: Sequence[Floats] | Floats
    """One array for each clip."""


def write_shard(folder: Path, stem: str, shard: Shard, *, series: bool) -> Path:
    suffix, texts = ".npz" if series else ".parquet", zip(_TEXT_COLUMNS, shard[:3], strict=True)
    content = _FORMATS[suffix].encode(dict(texts), list(shard.values), VERSION)
    path = folder / f"{stem}-{checksum(content)}{suffix}"
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path


def read_shard(path: Path) -> Shard:
    """Raise `DamagedShard` unless the bytes are those that were written."""
    content = _mapped(path)
    require_checksum(path, memoryview(content))
    columns = _FORMATS[path.suffix].decode(content, [*_TEXT_COLUMNS, "values"])
    require_version(path, columns["version"], VERSION)
    return Shard(*(columns[name] for name in (*_TEXT_COLUMNS, "values")))


def peek_hashes(path: Path) -> list[str]:
    """Return the audio hashes that a shard claims to hold, without reading its values.

    One of another format version holds none that this release can use.
    """
    unreadable = (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile, pa.ArrowException)
    try:
        columns = _FORMATS[path.suffix].decode(_mapped(path), ["audio_hash"])
        return list(columns["audio_hash"]) if columns["version"] == VERSION else []
    except (DamagedShard, *unreadable):
        return []


def _mapped(path: Path) -> pa.Buffer:
    """Unlike numpy's, Arrow's map holds no file open, and a data set has thousands of shards."""
    try:
        with pa.memory_map(str(path)) as file:
            return file.read_buffer()
    except FileNotFoundError:
        raise DamagedShard(path) from None
