"""Prefect's API on a free loopback port, which it prints. It ends when its input is closed."""

import asyncio
import os
import socket
import sys
import threading
import time
from pathlib import Path

import uvicorn
from filelock import FileLock

_SETTINGS = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    # Runs that share a store share its database, and may have to wait for each other.
    "PREFECT_SERVER_DATABASE_TIMEOUT": "120",
}
_GRACE_S = 10


class _Server(uvicorn.Server):
    uses_database = False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Two first runs at once must not both create the tables.
        with FileLock(Path(os.environ["PREFECT_HOME"]) / "start.lock"):
            self.uses_database = True
            await super().startup(sockets)


def _stop_with_parent(server: _Server) -> None:
    sys.stdin.read()
    server.should_exit = True
    if server.uses_database:
        time.sleep(_GRACE_S)
    os._exit(0)


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    sys.stdout = sys.stderr
    os.environ.update(_SETTINGS)

    def create() -> object:
        from prefect.server.api.server import create_app

        return create_app(ephemeral=True, final=True)

    server = _Server(uvicorn.Config(create, factory=True, log_level="warning"))
    threading.Thread(target=_stop_with_parent, args=[server], daemon=True).start()
    asyncio.run(server.serve([listener]))
    os._exit(0)


if __name__ == "__main__":
    main()
