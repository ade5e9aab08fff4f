"""DVC deletes a stage's outputs before it starts, so a failure would lose the last good ones."""

import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emodsc.pipeline.workspace import Workspace


@contextmanager
def keeping_outputs() -> Iterator[None]:
    """Put the running stage's outputs back if it fails, is ended, or loses its terminal."""
    if not (stage := os.environ.get("DVC_STAGE")):
        yield
        return
    before = {each: signal.signal(each, lambda n, _: sys.exit(128 + n)) for each in endings()}
    try:
        yield
    except BaseException:
        from emodsc.pipeline.lock import Lock

        # A shell and its terminal each send a signal, and so may an impatient user.
        before |= {signal.SIGINT: signal.getsignal(signal.SIGINT)}
        for each in before:
            signal.signal(each, signal.SIG_IGN)
        # The stage's own error is the one to show.
        with suppress(Exception):
            Lock(Path.cwd()).restore(stage.rpartition(":")[2])
        raise
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def endings() -> list[signal.Signals]:
    """Return the signals that would end this process on the spot. `nohup` leaves one out."""
    known = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))
    return [each for each in known if signal.getsignal(each) == signal.SIG_DFL]


class _Aside(Workspace):
    def model(self, experiment: str) -> Path:
        return self.root / "models" / f".{experiment}.tmp" / experiment


@contextmanager
def keeping_model(workspace: Workspace, name: str) -> Iterator[Workspace]:
    """Yield a workspace to train in, whose model takes the last one's place once it is whole.

    So the last one can be used meanwhile, and outlasts even a kill.
    """
    from emodsc.pipeline.lock import Lock

    aside = _Aside(workspace.root)
    old, new = workspace.model(name), aside.model(name)
    if not old.exists():
        Lock(workspace.root).restore(f"train@{name}")
    shutil.rmtree(new.parent, ignore_errors=True)
    new.parent.mkdir(parents=True)
    try:
        (new.parent / ".gitignore").write_text("*\n", encoding="utf-8")
        yield aside
        if os.path.lexists(old):
            old.rename(new.with_suffix(".old"))
        new.rename(old)
    finally:
        shutil.rmtree(new.parent)
