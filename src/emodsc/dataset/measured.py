"""Remembering what reading each file gave, so that only new and touched files are read again."""

import base64
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from emodsc.code_digest import code_digest
from emodsc.dataset.inspect import Measures
from emodsc.files import file_state, write_json
from emodsc.hashing import digest
from emodsc.settings import Settings
from emodsc.workers import Runner, in_batches
from emodsc.workspace import store_folder


def measure(
    work: Callable[..., list[Measures]],
    locations: list[str],
    run: Runner,
    owner: Path,
    **settings: Settings,
) -> list[Measures]:
    """Return `work` of the files. The store keeps the last result for each `owner`."""
    record = store_folder() / "measures" / f"{digest(str(owner), work.__name__)}.json"
    method = digest(code_digest(work.__module__, __name__), repr(settings))
    # Taken before reading, so that a file that changes meanwhile is read again next time.
    keys = {file: f"{file_state(file)}{file}" for file in locations}
    stored = _read(record, method)
    known = {file: _decode(stored[key]) for file, key in keys.items() if key in stored}
    if missing := [file for file in keys if file not in known]:
        found = in_batches(run, partial(work, **settings), missing, "reading files")
        known.update(zip(missing, found, strict=True))
        # A file that could not be opened may open next time.
        files = {keys[file]: _encode(each) for file, each in known.items() if each.duration}
        write_json(record, {"method": method, "files": files}, indent=None)
    return [known[file] for file in locations]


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
