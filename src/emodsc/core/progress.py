"""Progress lines that read the same in a terminal, a CI log and Prefect."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from datetime import timedelta

log = logging.getLogger(__name__)

_EVERY_S = 10
LINE = re.compile(r"(?P<what>.+?): (?P<percent>\d+)%, .*(?P<left>time left .+)")
"""What `Progress` logs, for a process that reads another's output."""


_bars: ContextVar[ExitStack | None] = ContextVar("bars", default=None)


@contextmanager
def progress_bars(wanted: bool) -> Iterator[None]:
    """Inside, each `Progress` draws a bar too."""
    with ExitStack() as opened:
        opened.callback(_bars.reset, _bars.set(opened if wanted else None))
        yield


class Progress:
    """Counts work done, and logs the time left at most once in ten seconds."""

    def __init__(self, what: str, total: int) -> None:
        self.what, self.total, self.done = what, total, 0
        self._started = self._shown = time.monotonic()
        self._bar = None
        if total and (opened := _bars.get()):
            from tqdm import tqdm

            self._bar = opened.enter_context(tqdm(desc=what, total=total, leave=False))

    def advance(self, amount: int = 1, *, note: str = "") -> None:
        self.done += amount
        if self._bar is not None:
            self._bar.total = self.total
            self._bar.update(amount)
            if self.done >= self.total:
                self._bar.close()
        if (now := time.monotonic()) - self._shown >= _EVERY_S:
            self._shown = now
            left = (now - self._started) * max(self.total - self.done, 0) / max(self.done, 1)
            note = ", ".join(filter(None, [f"{min(self.done / max(self.total, 1), 1):.0%}", note]))
            log.info("%s: %s, time left %s", self.what, note, timedelta(seconds=round(left)))
