"""Progress lines that read the same in a terminal, a CI log and Prefect."""

import logging
import time
from datetime import timedelta

log = logging.getLogger(__name__)


class Progress:
    """Counts work done, and logs the time left at most once in `every_s` seconds."""

    def __init__(self, what: str, total: int, *, every_s: float = 10) -> None:
        self.what, self.total, self.done = what, total, 0
        self._every_s = every_s
        self._started = self._shown = time.monotonic()

    def advance(self, amount: int = 1) -> None:
        self.done += amount
        if time.monotonic() - self._shown >= self._every_s:
            self.show(f"{self.done / self.total:.0%}")

    def show(self, note: str) -> None:
        self._shown = time.monotonic()
        left = (self._shown - self._started) * (self.total - self.done) / max(self.done, 1)
        log.info("%s: %s, time left %s", self.what, note, timedelta(seconds=round(left)))
