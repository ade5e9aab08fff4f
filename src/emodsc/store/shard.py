"""Writing and reading shards: Parquet for a fixed-size feature, NPZ for a time series.

A shard's name ends in the checksum of its bytes, so that any copy of it can be verified.
"""

import io
import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from zipfile import BadZipFile, ZipInfo

import numpy as np
import xxhash
from numpy.lib import format as npy

from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError, require_version
from emodsc.core.files import replacing

# Not at the top, for the stages that only list and verify shards.
if TYPE_CHECKING:
    import pyarrow as pa

VERSION = 1
_LOCAL_HEADER = struct.Struct("<26xHH")
_TEXT_COLUMNS = ("clip_id", "audio_hash", "draw")


class Shard(NamedTuple):
    clip_ids: list[str]
    audio_hashes: list[str]
    draws: list[str]
    """Each view's random choices, as JSON."""
    values: Sequence[Floats] | Floats
    """One array for each clip."""


def write_shard(folder: Path, stem: str, shard: Shard, *, series: bool) -> Path:
    suffix, encode = (".npz", _encode_npz) if series else (".parquet", _encode_parquet)
    content = encode(dict(zip(_TEXT_COLUMNS, shard[:3], strict=True)), list(shard.values))
    path = folder / f"{stem}-{checksum(content)}{suffix}"
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path


def read_shard(path: Path) -> Shard:
    """Raise `DamagedShard` unless the bytes are those that were written."""
    content = _mapped(path)
    require_checksum(path, memoryview(content))
    columns = _decode(path, content, [*_TEXT_COLUMNS, "values"])
    require_version(path, columns["version"], VERSION)
    return Shard(*(columns[name] for name in (*_TEXT_COLUMNS, "values")))


def read_rows(paths: Iterable[Path], hashes: Iterable[str]) -> Iterator[tuple[str, str, Floats]]:
    """Yield the audio hash, draw and values of each of these clips that an intact shard holds."""
    wanted = set(hashes)
    for path in paths:
        if wanted and not wanted.isdisjoint(peek_hashes(path)):
            with suppress(DamagedShard):
                for row in zip(*read_shard(path)[1:], strict=True):
                    if row[0] in wanted:
                        wanted.remove(row[0])
                        yield row


def peek_hashes(path: Path) -> list[str]:
    """Return the audio hashes that a shard claims to hold, without reading its values.

    One of another format version holds none that this release can use.
    """
    import pyarrow as pa

    unreadable = (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile, pa.ArrowException)
    try:
        columns = _decode(path, _mapped(path), ["audio_hash"])
        return list(columns["audio_hash"]) if columns["version"] == VERSION else []
    except (DamagedShard, *unreadable):
        return []


def _decode(path: Path, content: "pa.Buffer", names: list[str]) -> dict[str, Any]:
    """Return these columns and `version`."""
    return (_decode_npz if path.suffix == ".npz" else _decode_parquet)(content, names)


def _mapped(path: Path) -> "pa.Buffer":
    """Unlike numpy's, Arrow's map holds no file open, and a data set has thousands of shards."""
    import pyarrow as pa

    try:
        with pa.memory_map(str(path)) as file:
            return file.read_buffer()
    except FileNotFoundError:
        raise DamagedShard(path) from None


class DamagedShard(EmodscError):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} is damaged or missing. Run `dvc repro` again to rebuild it."


def checksum(content: bytes | memoryview) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def stem_of(shard: Path) -> str:
    """Return the part of a shard's name that says which clips it holds."""
    return shard.stem.rpartition("-")[0]


def require_checksum(shard: Path, content: bytes | memoryview) -> None:
    if not shard.stem.endswith(f"-{checksum(content)}"):
        raise DamagedShard(shard)


def is_intact(shard: Path) -> bool:
    try:
        require_checksum(shard, shard.read_bytes())
    except (DamagedShard, FileNotFoundError):
        return False
    return True


def shards_in(folder: Path, depth: int = 0) -> list[Path]:
    found = folder.glob("*/" * depth + "*")
    return sorted(path for path in found if path.suffix in (".parquet", ".npz"))


def _encode_parquet(texts: dict[str, list[str]], rows: list[Floats]) -> memoryview:
    import pyarrow as pa
    import pyarrow.parquet as pq

    values = np.stack(rows, dtype=np.float32)
    kind = pa.list_(pa.field("element", pa.float32(), nullable=False), values[0].size)
    table = pa.table(
        {**texts, "values": pa.FixedSizeListArray.from_arrays(values.ravel(), type=kind)},
        metadata={"emodsc": json.dumps({"version": VERSION, "shape": values.shape[1:]})},
    )
    sink = pa.BufferOutputStream()
    # Floats hardly compress and never repeat, so these would only cost time.
    pq.write_table(table, sink, compression="none", use_dictionary=False, write_statistics=False)
    return memoryview(sink.getvalue())


def _decode_parquet(content: "pa.Buffer", names: list[str]) -> dict[str, Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(content))
    facts = json.loads(file.schema_arrow.metadata[b"emodsc"])
    table = file.read(names, use_threads=False)
    columns = {name: table[name].to_pylist() for name in table.column_names if name != "values"}
    if "values" in table.column_names:
        # `to_numpy` would import pandas.
        values = np.from_dlpack(table["values"].combine_chunks().flatten())
        columns["values"] = values.reshape(len(table), *facts["shape"])
    return {"version": facts["version"], **columns}


def _encode_npz(texts: dict[str, list[str]], rows: list[Floats]) -> memoryview:
    """An uncompressed NPZ of all frames, and where each clip's begin."""
    arrays: dict[str, Any] = {
        "values": np.ascontiguousarray(np.concatenate([row.T for row in rows]), np.float32),
        "offsets": np.cumsum([0, *(row.shape[1] for row in rows)], dtype=np.int64),
        "version": VERSION,
        **texts,
    }
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getbuffer()


def _decode_npz(content: "pa.Buffer", names: list[str]) -> dict[str, Any]:
    """The values are views of `content`, not copies."""
    import pyarrow as pa

    with np.load(pa.BufferReader(content)) as arrays:
        columns = {name: arrays[name].tolist() for name in (*names, "version") if name != "values"}
        if "values" in names:
            values = _mapped_member(content, arrays.zip.getinfo("values.npy"))
            columns["values"] = [values[a:b].T for a, b in pairwise(arrays["offsets"].tolist())]
    return columns


def _mapped_member(content: "pa.Buffer", member: ZipInfo) -> Floats:
    """np.load would copy a member of an NPZ, so find it behind its ZIP and NPY headers."""
    import pyarrow as pa

    file = pa.BufferReader(content)
    lengths = _LOCAL_HEADER.unpack_from(content, member.header_offset)
    file.seek(member.header_offset + _LOCAL_HEADER.size + sum(lengths))
    npy.read_magic(file)
    shape, _, kind = npy.read_array_header_1_0(file)
    return np.frombuffer(content, kind, int(np.prod(shape)), file.tell()).reshape(shape)
