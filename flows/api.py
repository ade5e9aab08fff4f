"""Running a flow, on the user's Prefect server or on one that all stages of a DVC run share."""

import gc
import json
import logging
import os
import secrets
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from urllib.request import getproxies

import httpx
import psutil

from emodsc.core.errors import EmodscError
from emodsc.core.files import replacing
from emodsc.core.folders import UserFiles, store_folder
from emodsc.core.hashing import digest

PARENT_RUN = "EMODSC_PARENT_FLOW_RUN"
PAGES = "EMODSC_PAGES"
"""The folder of the workspace's pages, if emodsc's own server shows them."""
_START_TIMEOUT_S = 600
# The database, its journal and the UI's files.
_ROOM_BYTES = 20 * 2**20
_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # emodsc's own lines go to the terminal and to Prefect. Prefect's own lines go to Prefect.
    "PREFECT_LOGGING_EXTRA_LOGGERS": "emodsc",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
}


def run_flow(name: str, *arguments: object) -> None:
    advice = connect()
    # Prefect reads its settings on import, which overlaps the server's start. The import makes
    # millions of objects and no garbage, so collecting would only cost time.
    gc.disable()
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    flow = resolve_name(f"emodsc_flows.{name}:{name}_flow")
    gc.freeze()
    gc.enable()
    for logger in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(logger).addFilter(_without_traceback)
    wait_for_server(advice)
    try:
        if parent := os.environ.get(PARENT_RUN):
            from emodsc_flows.runners import run_as_child

            run_as_child(flow, arguments, parent)
        else:
            flow(*arguments)
    except httpx.HTTPError:
        # A server that cannot write answers 500, which hides the flow's own error too.
        _require_room()
        raise
    finally:
        # Both send in the background, and the server may be about to stop.
        APILogWorker.drain_all()
        EventsWorker.drain_all()


def _without_traceback(record: logging.LogRecord) -> bool:
    """The user's own mistake, or Ctrl-C, is no fault in the code."""
    if record.exc_info and isinstance(record.exc_info[1], EmodscError | KeyboardInterrupt):
        record.exc_info = None
    return True


def connect(ui_port: int | None = None) -> str:
    """Set Prefect's environment, and return what to tell the user if its server does not answer."""
    os.environ.update(_SETTINGS)
    _keep_loopback_direct()
    if os.environ.get("PREFECT_API_URL"):
        return "Start it, or unset PREFECT_API_URL."
    return f"See {_use_own_server(ui_port)}."


def _keep_loopback_direct() -> None:
    # With any of these variables set, Python ignores the proxies in macOS's and Windows's settings.
    proxies = getproxies()
    if proxies.get("no") != "*":
        proxies["no"] = ",".join(filter(None, [proxies.get("no"), "127.0.0.1", "localhost"]))
    os.environ.update({f"{scheme}_proxy": value for scheme, value in proxies.items()})


def _require_room() -> None:
    """SQLite calls a full disk or quota an I/O error, and the server starts without its UI."""
    trial = store_folder() / "prefect" / "room"
    if os.environ.get("PREFECT_HOME") != str(trial.parent):
        return  # The server is the user's.
    with replacing(trial) as temporary:
        temporary.write_bytes(bytes(_ROOM_BYTES))
    trial.unlink(missing_ok=True)


def _use_own_server(ui_port: int | None) -> Path:
    """Point Prefect at the run's server, which may still be starting, and return its log."""
    home, owner = store_folder() / "prefect", _owner()
    os.environ["PREFECT_HOME"] = str(home)
    if ui_port is not None:
        os.environ[PAGES] = str(UserFiles().root / "reports")
    record, log = home / f"run-{owner.pid}-{owner.create_time():.0f}.json", home / "server.log"
    if not record.exists():
        _require_room()
        _start_server(owner, record, log, ui_port)
    os.environ.update(json.loads(record.read_bytes()))
    return log


def _owner() -> psutil.Process:
    """Return the DVC process that runs this stage, or else this process."""
    with suppress(psutil.Error):
        for process in (psutil.Process(), *psutil.Process().parents()):
            if "DVC_STAGE" not in process.environ():
                return process
    return psutil.Process()


def _start_server(owner: psutil.Process, record: Path, log: Path, ui_port: int | None) -> None:
    # Other users of the machine can reach a loopback port too.
    password = f"emodsc:{secrets.token_urlsafe()}"
    # One for each workspace, so that its UI shows no other's forms, runs or artifacts.
    database = record.parent / f"{digest(str(UserFiles().home.resolve()))[:16]}.db"
    own = {
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
    }
    with log.open("a") as errors:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "emodsc_flows.server", str(owner.pid), str(record)]
            + ([] if ui_port is None else [str(ui_port)]),
            env=os.environ | own,
            cwd=record.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    assert server.stdout is not None
    if not (port := server.stdout.readline().decode().strip()).isdecimal():
        raise EmodscError(f"Prefect's server did not start. {port or f'See {log}.'}")
    settings = {
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_API_AUTH_STRING": password,
    }
    record.touch(mode=0o600)
    record.write_text(json.dumps(settings), encoding="utf-8")


def wait_for_server(advice: str) -> None:
    """emodsc's server listens from its first moment, and answers once it is ready."""
    address = httpx.URL(os.environ["PREFECT_API_URL"].rstrip("/") + "/health")
    try:
        httpx.get(address, timeout=httpx.Timeout(_START_TIMEOUT_S, connect=30))
    except httpx.HTTPError as error:
        _require_room()
        raise EmodscError(
            f"Prefect's server at {address.netloc.decode()} does not answer ({error}). {advice}"
        ) from None
