"""Progress lines that read the same in a terminal, a CI log and Prefect."""

import logging
import time
from datetime import timedelta

log = logging.getLogger(__name__)

_EVERY_S = 10


class Progress:
    """Counts work done, and logs the time left at most once in ten seconds."""

    def __init__(self, what: str, total: int) -> None:
        self.what, self.total, self.done = what, total, 0
        self._started = self._shown = time.monotonic()

    def advance(self, amount: int = 1, *, note: str = "") -> None:
        self.done += amount
        if (now := time.monotonic()) - self._shown >= _EVERY_S:
            self._shown = now
            left = (now - self._started) * max(self.total - self.done, 0) / max(self.done, 1)
            note = note or f"{min(self.done / self.total, 1):.0%}"
            log.info("%s: %s, time left %s", self.what, note, timedelta(seconds=round(left)))
