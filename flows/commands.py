"""Running a form's command, with its output as the run's log, and stopping it."""

import logging
import os
import re
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import cast
from uuid import UUID

import psutil
from prefect import runtime
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from emodsc.core.errors import EmodscError
from emodsc.core.progress import LINE
from emodsc_flows.api import PARENT_RUN

log = logging.getLogger("emodsc.ui")

stopping = threading.Event()
_POLL_S, _STAGE_GRACE_S, _DVC_GRACE_S = 0.2, 10, 300
_KEPT_LINES, _BLOCKS = 200, 15


class Stopped(BaseException):
    """The run has been cancelled or paused, or the UI has ended."""


def run_command(module: str, *arguments: str, **variables: str) -> None:
    """No shell is involved. The command's own flows show as children of this one."""
    if stopping.is_set():
        raise Stopped
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        "PYTHONUNBUFFERED": "1",
        PARENT_RUN: runtime.flow_run.id,
        **variables,
    }
    last, bars = deque[str](maxlen=_KEPT_LINES), Bars()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    assert process.stdout is not None
    try:
        for line in filter(None, map(str.strip, process.stdout)):
            # After that, it is only the noise of the interruption.
            if not stopping.is_set():
                log.info("%s", line)
                last.append(line)
                bars.read(line)
        process.wait()
    finally:
        if process.poll() is None:
            end_session(os.getpid())
    if process.returncode:
        raise Stopped if stopping.is_set() else EmodscError(failure(last))


def failure(lines: Iterable[str]) -> str:
    """Return the whole of emodsc's error, or else of DVC's, from a failed command's output."""
    text = "\n".join(lines)
    if own := re.search(r"^Error: (.*?)(?=\nERROR: |\Z)", text, re.MULTILINE | re.DOTALL):
        return own[1]
    stage = r"^(.*)\nERROR: failed to reproduce '(.+?)': failed to run: .*exited with (-?\d+)"
    if found := re.search(stage, text, re.MULTILINE):
        if found[3] in ("-9", "137"):
            return (
                f"{found[2]} was killed, perhaps for lack of memory. Finished work is kept: "
                "free some, or lower `batch_size` or EMODSC_WORKERS, and retry."
            )
        return f"{found[2]} failed: {found[1]}\nThe log has the details."
    return text.partition("ERROR: ")[2] or "The command failed. See the log."


class Bars:
    """A progress bar for each stage that trains, moved by the lines that the stage logs."""

    def __init__(self) -> None:
        self._bar: UUID | None = None
        self._name = ""

    def read(self, line: str) -> None:
        if stage := re.fullmatch(r"Running stage '(?:train@(.+)|tune@(.+)|.+)':", line):
            self._name = stage[1] or stage[2] or ""
            if stage[1]:
                self._show(0, "starting")
        elif self._bar and line.startswith("Updating lock file"):
            self._show(100, "done")
            self._bar = None
        elif (found := LINE.fullmatch(line)) and found["what"] == self._name:
            self._show(int(found["percent"]), found["left"])

    def _show(self, percent: int, note: str) -> None:
        # Prefect itself draws only a small ring, in the run's graph.
        drawn = ("█" * (percent * _BLOCKS // 100)).ljust(_BLOCKS, "░")
        text = f"{drawn} {percent}%\n\n{self._name}: {note}"
        if self._bar:
            update_progress_artifact(self._bar, percent, text)
        else:
            self._bar = cast(UUID, create_progress_artifact(percent, "training", text))


def end_session(session: int) -> None:
    """End all that a run has started. Its stages are interrupted, and DVC then ends by itself.

    Interrupted at the wrong moment, DVC leaves Git's HEAD detached and the user's edits in a stash.
    """
    interrupted: dict[psutil.Process, float] = {}
    last_resort = time.monotonic() + _DVC_GRACE_S
    while members := [each for each in psutil.process_iter() if _is_in(each, session)]:
        for each in members:
            with suppress(psutil.Error):
                works = "DVC_STAGE" in each.environ() or "emodsc" in each.cmdline()
                if works and each not in interrupted:
                    each.send_signal(signal.SIGINT)
                    interrupted[each] = time.monotonic() + _STAGE_GRACE_S
                if time.monotonic() > interrupted.get(each, last_resort):
                    each.kill()
        time.sleep(_POLL_S)


def _is_in(process: psutil.Process, session: int) -> bool:
    with suppress(OSError, psutil.Error):
        if process.pid != session and os.getsid(process.pid) == session:
            return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False
