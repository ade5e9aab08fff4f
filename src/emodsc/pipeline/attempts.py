"""Running DVC with changes to params.yaml, which stay only if the run succeeds."""

import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from emodsc.core.errors import EmodscError
from emodsc.core.files import read_json, replacing, write_json
from emodsc.pipeline.lock import Lock
from emodsc.pipeline.params import Params, change_params, load_params
from emodsc.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

Changes = dict[str, tuple[Any, Any]]
"""The old and the new value of each dotted key."""


def ui_file(workspace: Workspace, name: str) -> Path:
    return workspace.root / ".dvc/tmp/emodsc-ui" / name


def value_of(params: Params, key: str) -> Any:
    """Return the value of a dotted key, or its default, as JSON has it."""
    found: Any = params
    for part in key.split("."):
        found = found[part] if isinstance(found, dict) else getattr(found, part)
    return list(found) if isinstance(found, tuple) else found


def unconfirmed(workspace: Workspace) -> Changes:
    """Return the changes of the attempt that is going on."""
    with suppress(FileNotFoundError):
        return dict(json.loads(ui_file(workspace, "attempt.json").read_bytes())["changes"])
    return {}


@contextmanager
def attempt(workspace: Workspace, values: Mapping[str, Any], submitted: float) -> Iterator[None]:
    """Set `values` by their dotted keys. Any failure puts back params.yaml and the outputs.

    None stands for the value at the time `submitted`, whatever other attempts have set since.
    """
    lock = Lock(workspace.root)
    with lock.held():
        undo_changes(workspace)
        params, history = load_params(workspace.params), ui_file(workspace, "changes.json")
        earlier = read_json(history) if history.exists() else []
        now = {key: value_of(params, key) for key in values}
        wanted = dict(now)
        for each in reversed([each for each in earlier if each["ended"] > submitted]):
            wanted |= _reversed(each["changes"], wanted)
        wanted |= {key: value for key, value in values.items() if value is not None}
        changes = {key: (now[key], new) for key, new in wanted.items() if new != now[key]}
        present = lock.present()
    try:
        _change(workspace, changes)
        yield
    except BaseException:
        # The run's own error is the one to show.
        with suppress(EmodscError):
            undo_changes(workspace)
        with suppress(EmodscError):
            lock.roll_back(present)
        raise
    if changes:
        write_json(history, [*earlier, {"ended": time.time(), "changes": changes}])
    ui_file(workspace, "attempt.json").unlink(missing_ok=True)


def _change(workspace: Workspace, changes: Changes) -> None:
    if not changes:
        return
    # On disk before the edit, for a process that is killed.
    record = {"changes": changes, "before": workspace.params.read_text(encoding="utf-8")}
    write_json(ui_file(workspace, "attempt.json"), record)
    change_params(workspace.params, {key: new for key, (_, new) in changes.items()})
    record["after"] = workspace.params.read_text(encoding="utf-8")
    write_json(ui_file(workspace, "attempt.json"), record)
    for key, (old, new) in changes.items():
        log.info("%s is %s, in place of %s.", key, new, old)


def undo_changes(workspace: Workspace) -> None:
    """Take back those of an attempt that has not succeeded, and keep the user's own edits."""
    if not (path := ui_file(workspace, "attempt.json")).exists():
        return
    record = read_json(path)
    if workspace.params.read_text(encoding="utf-8") == record.get("after"):
        with replacing(workspace.params) as temporary:
            temporary.write_text(record["before"], encoding="utf-8")
    else:
        params, now = load_params(workspace.params), {}
        for key in record["changes"]:
            # The user may have removed the entry.
            with suppress(KeyError):
                now[key] = value_of(params, key)
        change_params(workspace.params, _reversed(record["changes"], now))
    path.unlink()
    log.info("The run's changes to params.yaml are taken back.")


def _reversed(changes: Changes, now: Mapping[str, Any]) -> dict[str, Any]:
    """Return the old value of each key that still has the new one."""
    return {key: old for key, (old, new) in changes.items() if now.get(key) == new}
