"""Shards of a fixed-size feature: a Parquet file with a row for each clip."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from emodsc.audio.types import Floats


def encode(texts: dict[str, list[str]], rows: list[Floats], version: int) -> memoryview:
    values = np.stack(rows, dtype=np.float32)
    kind = pa.list_(pa.field("element", pa.float32(), nullable=False), values[0].size)
    table = pa.table(
        {**texts, "values": pa.FixedSizeListArray.from_arrays(values.ravel(), type=kind)},
        metadata={"emodsc": json.dumps({"version": version, "shape": values.shape[1:]})},
    )
    sink = pa.BufferOutputStream()
    # Floats hardly compress and never repeat, so these would only cost time.
    pq.write_table(table, sink, compression="none", use_dictionary=False, write_statistics=False)
    return memoryview(sink.getvalue())


def decode(content: pa.Buffer, names: list[str]) -> dict[str, Any]:
    """Return these columns and `version`."""
    file = pq.ParquetFile(pa.BufferReader(content))
    facts = json.loads(file.schema_arrow.metadata[b"emodsc"])
    table = file.read(names, use_threads=False)
    columns = {name: table[name].to_pylist() for name in table.column_names if name != "values"}
    if "values" in table.column_names:
        values = table["values"].combine_chunks().flatten().to_numpy()
        columns["values"] = values.reshape(len(table), *facts["shape"])
    return {"version": facts["version"], **columns}
