"""Shards of a time series: an uncompressed NPZ of all frames, and where each clip's begin."""

import io
import struct
import zipfile
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from emodsc.audio.types import Floats

_LOCAL_HEADER = struct.Struct("<26xHH")


def encode(texts: dict[str, list[str]], rows: list[Floats], version: int) -> memoryview:
    arrays: dict[str, Any] = {
        "values": np.ascontiguousarray(np.concatenate([row.T for row in rows]), np.float32),
        "offsets": np.cumsum([0, *(row.shape[1] for row in rows)], dtype=np.int64),
        "version": version,
        **texts,
    }
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getbuffer()


def decode(content: pa.Buffer, names: list[str]) -> dict[str, Any]:
    """Return these columns and `version`. The values are views of `content`, not copies."""
    with np.load(pa.BufferReader(content)) as arrays:
        columns = {name: arrays[name].tolist() for name in (*names, "version") if name != "values"}
        if "values" in names:
            values = _mapped(content, arrays.zip.getinfo("values.npy"))
            columns["values"] = [values[a:b].T for a, b in pairwise(arrays["offsets"].tolist())]
    return columns


def _mapped(content: pa.Buffer, member: zipfile.ZipInfo) -> Floats:
    """np.load would copy a member of an NPZ, so find it behind its ZIP and NPY headers."""
    file = pa.BufferReader(content)
    lengths = _LOCAL_HEADER.unpack_from(content, member.header_offset)
    file.seek(member.header_offset + _LOCAL_HEADER.size + sum(lengths))
    npy.read_magic(file)
    shape, _, kind = npy.read_array_header_1_0(file)
    return np.frombuffer(content, kind, int(np.prod(shape)), file.tell()).reshape(shape)
