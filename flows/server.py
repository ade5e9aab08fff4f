"""Prefect's API on a free loopback port, which it prints.

It is given a process id and a file: when that process ends, it deletes the file and ends too.
Given a port as well, it listens there and serves the UI.
"""

import asyncio
import gc
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import uvicorn
from filelock import FileLock

_SETTINGS = {
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    # The runs of a workspace share its database, and may have to wait for each other.
    "PREFECT_SERVER_DATABASE_TIMEOUT": "120",
}
_POLL_S, _GRACE_S = 0.2, 10
# Longer than clients keep a connection, or one would be closed just as a request is sent on it.
_KEEP_ALIVE_S = 600


class _Server(uvicorn.Server):
    uses_database = False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Two first runs at once must not both create the tables.
        with FileLock(Path(os.environ["PREFECT_HOME"]) / "start.lock"):
            self.uses_database = True
            await super().startup(sockets)
        gc.freeze()
        gc.enable()


def _stop_with_owner(server: _Server) -> None:
    with suppress(psutil.NoSuchProcess):
        owner = psutil.Process(int(sys.argv[1]))
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_S)
    Path(sys.argv[2]).unlink(missing_ok=True)
    server.should_exit = True
    if server.uses_database:
        time.sleep(_GRACE_S)
    os._exit(0)


def _make_transactions_wait() -> None:
    """Have each transaction take SQLite's write lock as it begins, where it can wait for it.

    Most of Prefect's read first. If another connection writes before they do, SQLite refuses
    them at once, whatever the timeout, and the API answers 503. Plain reads take no lock.
    """
    from prefect.server.database.configurations import AioSqliteConfiguration

    begin = AioSqliteConfiguration.begin_transaction

    def begin_locked(self: Any, session: Any, with_for_update: bool = False) -> Any:
        return begin(self, session, with_for_update=True)

    AioSqliteConfiguration.begin_transaction = begin_locked  # type: ignore[method-assign]


def main() -> None:
    has_ui = len(sys.argv) > 3
    try:
        listener = socket.create_server(("127.0.0.1", int(sys.argv[3]) if has_ui else 0))
    except OSError as error:
        print(f"{error.strerror}. Choose another with --port.")
        return
    print(port := listener.getsockname()[1], flush=True)
    sys.stdout = sys.stderr
    os.environ.update(
        _SETTINGS,
        PREFECT_SERVER_UI_ENABLED=str(has_ui),
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(Path(os.environ["PREFECT_HOME"], "ui")),
        PREFECT_SERVER_CORS_ALLOWED_ORIGINS=f"http://127.0.0.1:{port}",
    )
    # Until it has started, which makes no garbage.
    gc.disable()

    def create() -> object:
        from prefect.server.api.server import create_app

        _make_transactions_wait()
        app = create_app(ephemeral=not has_ui, final=True)
        if not has_ui:
            return app
        from emodsc_flows.api import PAGES
        from emodsc_flows.pages import with_pages

        return with_pages(
            app, Path(os.environ[PAGES]), os.environ["PREFECT_SERVER_API_AUTH_STRING"]
        )

    server = _Server(
        uvicorn.Config(create, factory=True, log_level="warning", timeout_keep_alive=_KEEP_ALIVE_S)
    )
    threading.Thread(target=_stop_with_owner, args=[server], daemon=True).start()
    asyncio.run(server.serve([listener]))
    os._exit(0)


if __name__ == "__main__":
    main()
