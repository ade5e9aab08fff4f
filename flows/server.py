"""Prefect's API on a free loopback port, which it prints.

It is given a process id and a file: when that process ends, it deletes the file and ends too.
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

import psutil
import uvicorn
from filelock import FileLock

_SETTINGS = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    # Runs that share a store share its database, and may have to wait for each other.
    "PREFECT_SERVER_DATABASE_TIMEOUT": "120",
}
_POLL_S, _GRACE_S = 0.2, 10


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


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    sys.stdout = sys.stderr
    os.environ.update(_SETTINGS)
    # Until it has started, which makes no garbage.
    gc.disable()

    def create() -> object:
        from prefect.server.api.server import create_app

        return create_app(ephemeral=True, final=True)

    server = _Server(uvicorn.Config(create, factory=True, log_level="warning"))
    threading.Thread(target=_stop_with_owner, args=[server], daemon=True).start()
    asyncio.run(server.serve([listener]))
    os._exit(0)


if __name__ == "__main__":
    main()
