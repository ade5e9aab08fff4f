"""Finished runs and searches, kept in the store, since DVC deletes a model before its stage runs.

A run is its entry in model.json, and hard links to the weights that the entry names.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, link, read_json, write_json
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest
from emodsc.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from emodsc.models.saved import Run

# Whatever is missing, damaged or of another format is worked out again.
_UNUSABLE = (EmodscError, FileNotFoundError, ValueError, LookupError, TypeError, AttributeError)
_RECORD = "run.json"


def run_folder(key: str) -> Path:
    return store_folder() / "runs" / _checked(key, r"[0-9a-f]{32}")


def search_record(key: str) -> Path:
    return store_folder() / "tuning" / f"{_checked(key, r'[0-9a-f]{32}')}.json"


def keep_run(key: str, run: "Run", model: Path) -> "Run":
    """Store a run whose weights are in the folder `model`, and return it with its key."""
    run = replace(run, key=key)
    _store(run := replace(run, checksum=_checksum(run, model)), model)
    return run


def reuse_run(key: str, model: Path) -> "Run | None":
    """If the store has this run whole, link its weights into `model` and return it."""
    with suppress(*_UNUSABLE):
        run = _as_run(read_json((stored := run_folder(key)) / _RECORD))
        if run.checksum == _checksum(run, stored):
            for file in _files(run):
                link(stored / file, model / file)
            return run
    return None


def adopt_runs(workspace: Workspace, experiment: str) -> None:
    """Put a pulled model's runs and searches in the store."""
    with suppress(*_UNUSABLE):
        saved = read_json((model := workspace.model(experiment)) / "model.json")
        for run in filter(
            None, [*saved["runs"], *saved.get("standardised", ()), saved.get("final")]
        ):
            if not (run_folder(run["key"]) / _RECORD).exists():
                _store(_as_run(run), model)
    with suppress(*_UNUSABLE):
        for search in read_json(workspace.tuned(experiment))["folds"].values():
            if not (record := search_record(search["key"])).exists():
                write_json(record, search["trials"])


def _as_run(entry: dict[str, Any]) -> "Run":
    """It brings polars, which `sources` needs for nothing else."""
    from emodsc.models.saved import Run

    return Run(**entry)


def _store(run: "Run", model: Path) -> None:
    stored = run_folder(run.key or "")
    for file in _files(run):
        link(model / file, stored / file)
    write_json(stored / _RECORD, run.describe(), indent=None)


def _files(run: "Run") -> list[str]:
    return [_checked(file, r"[\w-]+\.safetensors") for file in run.files]


def _checksum(run: "Run", folder: Path) -> str:
    """The settings are left out: the key covers those that matter, and `seeds` may grow."""
    facts = replace(run, checksum=None, model={}, train={}).describe()
    return digest(facts, [file_digest(folder / file) for file in _files(run)])


def _checked(name: str, pattern: str) -> str:
    """A pulled file must not lead to a path outside the store."""
    if not re.fullmatch(pattern, name):
        raise ValueError(name)
    return name
