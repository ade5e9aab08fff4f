"""Finished runs and searches, kept in the store, since DVC deletes a model before its stage runs.

A run is its entry in model.json, and hard links to the weights that the entry names.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, link, read_json, write_json
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest

Run = dict[str, Any]

# Whatever is missing, damaged or of another format is worked out again.
UNUSABLE = (EmodscError, FileNotFoundError, ValueError, LookupError, TypeError, AttributeError)
_RECORD = "run.json"


def run_folder(key: str) -> Path:
    return store_folder() / "runs" / _checked(key, r"[0-9a-f]{32}")


def search_record(key: str) -> Path:
    return store_folder() / "tuning" / f"{_checked(key, r'[0-9a-f]{32}')}.json"


def keep_run(key: str, run: Run, model: Path) -> Run:
    """Store a run whose weights are in the folder `model`, and return it with its key."""
    run = run | {"key": key}
    run["checksum"] = _checksum(run, model)
    _store(run, model)
    return run


def reuse_run(key: str, model: Path) -> Run | None:
    """If the store has this run whole, link its weights into `model` and return it."""
    with suppress(*UNUSABLE):
        run: Run = read_json((stored := run_folder(key)) / _RECORD)
        if run["checksum"] == _checksum(run, stored):
            for file in _weights(run):
                link(stored / file, model / file)
            return run
    return None


def adopt_run(run: Run, model: Path) -> None:
    if not (run_folder(run["key"]) / _RECORD).exists():
        _store(run, model)


def _store(run: Run, model: Path) -> None:
    for file in _weights(run):
        link(model / file, run_folder(run["key"]) / file)
    write_json(run_folder(run["key"]) / _RECORD, run, indent=None)


def _weights(run: Run) -> list[str]:
    files = [run[part] for part in ("weights", "validation_weights") if part in run]
    return [_checked(file, r"[\w-]+\.safetensors") for file in files]


def _checksum(run: Run, folder: Path) -> str:
    """The settings are left out: the key covers those that matter, and `seeds` may grow."""
    facts = {name: each for name, each in run.items() if name not in ("checksum", "model", "train")}
    return digest(facts, [file_digest(folder / file) for file in _weights(run)])


def _checked(name: str, pattern: str) -> str:
    """A pulled file must not lead to a path outside the store."""
    if not re.fullmatch(pattern, name):
        raise ValueError(name)
    return name
