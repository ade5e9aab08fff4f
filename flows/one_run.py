"""The process of one run from a form. It stops the run when its input is closed.

The UI holds the other end, so the run stops with the UI too, however that ends.
"""

import gc
import logging
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from uuid import UUID

_POLL_S = 0.2


def main() -> None:
    # The imports make millions of objects and no garbage.
    gc.disable()
    from httpx import TransportError
    from prefect.exceptions import PrefectSignal
    from prefect.flow_engine import load_flow_run, run_flow

    from emodsc_flows.commands import end_session, stopping
    from emodsc_flows.forms import FORMS

    gc.freeze()
    gc.enable()
    sys.path.append(str(Path.cwd()))
    logging.getLogger("emodsc").setLevel(logging.INFO)

    def watch() -> None:
        os.read(0, 1)
        stopping.set()
        while True:
            end_session(os.getpid())
            time.sleep(_POLL_S)

    threading.Thread(target=watch, daemon=True).start()
    # The UI marks a run that ends without a state, at its next start if the server is gone.
    with suppress(PrefectSignal, TransportError):
        run_flow(FORMS[sys.argv[1]], load_flow_run(UUID(sys.argv[2])), return_type="state")


if __name__ == "__main__":
    main()
