"""Running a command for a flow that was started in the UI: in turn, logged, and cancellable."""

import os
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock
from prefect import get_run_logger, runtime

from emodsc.core.errors import EmodscError
from emodsc.pipeline.workspace import Workspace
from emodsc_flows.api import PARENT_RUN

_GRACE_S = 10


@contextmanager
def turn(workspace: Workspace) -> Iterator[None]:
    """DVC's own lock does not cover params.yaml, which a run may change first."""
    (workspace.root / ".dvc/tmp").mkdir(exist_ok=True)
    with FileLock(workspace.root / ".dvc/tmp/emodsc-ui.lock"):
        yield


def run_command(module: str, *arguments: str, **variables: str) -> None:
    """No shell is involved. The command's own flows show as children of this one."""
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("PREFECT__")},
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        "PYTHONUNBUFFERED": "1",
        PARENT_RUN: runtime.flow_run.id,
        **variables,
    }
    log, errors = get_run_logger(), []
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    )
    assert process.stdout is not None
    try:
        for line in filter(None, map(str.strip, process.stdout)):
            log.info("%s", line)
            errors += [line] if line.lower().startswith("error:") else []
        process.wait()
    finally:
        if process.poll() is None:
            _stop(process)
    if process.returncode:
        raise EmodscError(errors[0] if errors else f"{module} failed. See the log.")


def _stop(process: subprocess.Popen[str]) -> None:
    """End the whole group: first as Ctrl-C does, so that DVC releases its locks."""
    for ending in (signal.SIGINT, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(_GRACE_S)
