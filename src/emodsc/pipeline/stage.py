"""Running a stage so that DVC files its outputs under the settings and code that made them.

DVC records a stage's dependencies and params when it has ended, whatever they were at its start.
"""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from typing import Any

from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, file_state, read_json, write_json
from emodsc.core.hashing import digest
from emodsc.core.yaml_file import read_yaml
from emodsc.corpora.find import find_tables
from emodsc.pipeline.lock import dvc_repo
from emodsc.pipeline.params import Params, check_params
from emodsc.pipeline.sources import source_of, tables_of
from emodsc.pipeline.workspace import Workspace


@contextmanager
def running(workspace: Workspace, kind: str, name: str = "") -> Iterator[Params]:
    """Yield the only params that the stage may use, and fail if what it reads is edited meanwhile.

    `name` is the experiment, for the stages that have one.
    """
    started, document = time.time_ns(), read_yaml(workspace.params)
    params = check_params(document)
    tables = find_tables(workspace, tables_of(params, kind))
    states = {each: file_state(str(path)) for each, path in tables.items()}
    source = source_of(workspace, params, kind, name)
    path = workspace.source(kind, name)
    if path.exists() and digest(read_json(path)) != digest(source):
        # Something has changed since `sources` ran, or `--single-item` has left that stage out.
        _require_unedited(["The code"] * _code_edited(started))
        write_json(path, source)
        with dvc_repo(workspace.root) as repo:
            # Or `dvc pull` would take the file for unsaved work, and stop.
            repo.cache.local.add(str(path), repo.fs, file_digest(path, "md5"))
    yield params
    # Only this stage's section counts: another may well be half typed.
    before, after = (_tracked(each, kind, name) for each in (document, read_yaml(workspace.params)))
    edited = [f"`{key}` in params.yaml" for key in before if before[key] != after[key]]
    edited += [each for each, path in tables.items() if file_state(str(path)) != states[each]]
    if not edited and _code_edited(started):
        # Modules are imported all through a stage. A new process reads them as they are now.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            again = pool.submit(source_of, workspace, params, kind, name)
            edited += ["The code"] * bool(again.exception() or again.result() != source)
    _require_unedited(edited)


def _tracked(document: Any, kind: str, name: str) -> dict[str, Any]:
    """Return what the stage uses of the `params` that dvc.yaml gives it."""
    document = document or {}
    experiments = document.get("experiments") or {}
    if kind in ("tune", "train"):
        return {f"experiments.{name}": experiments.get(name)}
    if kind == "report":
        return {"experiments": set(experiments)}
    return {"datasets": document.get("datasets")} if kind == "dataset" else {}


def _code_edited(since_ns: int) -> bool:
    files = [getattr(each, "__dict__", {}).get("__file__") for each in list(sys.modules.values())]
    states = filter(None, (file_state(file) for file in files if isinstance(file, str)))
    return any(since_ns <= modified <= time.time_ns() for _, modified, _ in states)


def _require_unedited(edited: list[str]) -> None:
    if edited:
        raise EmodscError(
            f"{edited[0]} was edited while this stage ran, so its result would be out of date. "
            "Run it again."
        )
