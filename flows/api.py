"""Running a flow, with a Prefect server for the length of the run unless the user has one."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

import httpx

from emodsc.errors import EmodscError
from emodsc.workspace import store_folder

_START_TIMEOUT_S = 600
_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # emodsc's own lines go to the terminal and to Prefect. Prefect's tracebacks go to Prefect.
    "PREFECT_LOGGING_EXTRA_LOGGERS": "emodsc",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
}


@contextmanager
def prefect_server() -> Iterator[None]:
    """Point this process and its children at a server, which may still be starting."""
    os.environ.update(_SETTINGS)
    if os.environ.get("PREFECT_API_URL"):
        yield
        return
    home = store_folder() / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    # Other users of the machine can reach a loopback port too.
    password = f"emodsc:{secrets.token_urlsafe()}"
    direct = ",".join(
        filter(None, [os.environ.get("no_proxy", os.getenv("NO_PROXY")), "127.0.0.1"])
    )
    os.environ.update(
        PREFECT_HOME=str(home),
        PREFECT_API_AUTH_STRING=password,
        PREFECT_SERVER_API_AUTH_STRING=password,
        EMODSC_SERVER_LOG=str(home / "server.log"),
        no_proxy=direct,
    )
    with (
        Path(os.environ["EMODSC_SERVER_LOG"]).open("a") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "emodsc_flows.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        ) as server,
    ):
        assert server.stdout is not None
        if not (port := server.stdout.readline().decode().strip()):
            raise EmodscError(f"Prefect's server did not start. See {log.name}.")
        os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
        try:
            yield
        finally:
            del os.environ["PREFECT_API_URL"]


def run_flow(name: str, *arguments: object) -> None:
    with prefect_server():
        # Prefect reads its settings on import, which then overlaps the server's start.
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        flow = resolve_name(f"emodsc_flows.{name}:{name}_flow")
        _wait_for_server()
        try:
            flow(*arguments)
        finally:
            # Both send in the background, and the server may be about to stop.
            APILogWorker.drain_all()
            EventsWorker.drain_all()


def _wait_for_server() -> None:
    """emodsc's server listens from its first moment, and answers once it is ready."""
    address = httpx.URL(os.environ["PREFECT_API_URL"].rstrip("/") + "/health")
    try:
        httpx.get(address, timeout=httpx.Timeout(_START_TIMEOUT_S, connect=30))
    except httpx.HTTPError as error:
        log = os.environ.get("EMODSC_SERVER_LOG")
        advice = f"See {log}." if log else "Start it, or unset PREFECT_API_URL."
        raise EmodscError(
            f"Prefect's server at {address.netloc.decode()} does not answer ({error}). {advice}"
        ) from None
