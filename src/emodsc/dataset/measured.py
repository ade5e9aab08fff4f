"""Remembering what reading each file gave, so that only new and touched files are read again."""

import base64
import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from emodsc.core.code_digest import code_digest
from emodsc.core.files import file_state, write_json
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest
from emodsc.core.settings import Settings
from emodsc.core.workers import Runner, in_batches
from emodsc.dataset.inspect import Measures


def measure(
    work: Callable[..., list[Measures]],
    groups: Mapping[str, list[str]],
    run: Runner,
    **settings: Settings,
) -> dict[str, Measures]:
    """Return `work` of each file. The store keeps the last result for each group of them."""
    method = code_digest(work, measure)
    # Taken before reading, so that a file that changes meanwhile is read again next time.
    keys = {file: f"{file_state(file)}{file}" for files in groups.values() for file in files}
    known: dict[str, Measures] = {}
    stale = {}
    for name, files in groups.items():
        record = store_folder() / "measures" / f"{digest(name, work.__name__, repr(settings))}.json"
        stored = _read(record, method)
        known |= {file: _decode(stored[keys[file]]) for file in files if keys[file] in stored}
        if not all(keys[file] in stored for file in files):
            stale[record] = files
    if missing := [file for file in keys if file not in known]:
        found = in_batches(run, partial(work, **settings), missing, "reading files")
        known.update(zip(missing, found, strict=True))
    for record, files in stale.items():
        # A file that could not be opened may open next time.
        encoded = {keys[file]: _encode(known[file]) for file in files if known[file].duration}
        write_json(record, {"method": method, "files": encoded}, indent=None)
    return {file: known[file] for file in keys}


def _read(record: Path, method: str) -> dict[str, list[Any]]:
    try:
        stored = json.loads(record.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return dict(stored["files"]) if stored["method"] == method else {}


def _encode(measures: Measures) -> list[Any]:
    return [*measures[:-1], base64.b64encode(measures.fingerprint).decode()]


def _decode(fields: list[Any]) -> Measures:
    return Measures._make([*fields[:-1], base64.b64decode(fields[-1])])
