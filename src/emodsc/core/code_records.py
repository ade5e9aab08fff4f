"""Remembering a digest from run to run, beside all that it read from the disk.

Reading the files again takes milliseconds, and parsing them most of a second. Their content is
compared, not their times, so a remembered digest is never stale.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar

from emodsc.core.errors import EmodscError
from emodsc.core.files import read_json, write_json
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest

Given = TypeVar("Given")
Found = TypeVar("Found")
Readings = dict[str, str]
"""From `reader argument` to a hash of what it returned."""

_HERE = Path(__file__).parent
_METHOD = digest(sys.version, [each.read_text("utf-8") for each in sorted(_HERE.glob("code_*.py"))])
_READERS: dict[str, Callable[[str], object]] = {}
_readings: ContextVar[Readings] = ContextVar("readings")


@contextmanager
def _noting() -> Iterator[Readings]:
    readings: Readings = {}
    outer = _readings.set(readings)
    try:
        yield readings
    finally:
        _readings.reset(outer)


def traced(function: Callable[[Given], Found]) -> Callable[[Given], Found]:
    """Like `cache`, but each caller comes to depend on all that the first call read."""

    @cache
    def once(given: Given) -> tuple[Found, Readings]:
        with _noting() as readings:
            return function(given), readings

    @wraps(function)
    def call(given: Given) -> Found:
        found, readings = once(given)
        _readings.get({}).update(readings)
        return found

    vars(call)["cache_clear"] = once.cache_clear
    return call


def reader(function: Callable[[str], Found]) -> Callable[[str], Found]:
    """Mark a function that reads the disk. A digest may learn of the disk in no other way."""

    @traced
    def read(name: str) -> Found:
        found = function(name)
        _readings.get()[f"{function.__name__} {name}"] = digest(repr(found))
        return found

    _READERS[function.__name__] = read
    return read


def remembered(question: Any, work: Callable[[], str]) -> str:
    """Return what `work` does, from the store if all that it read then is the same now."""
    path = store_folder() / "digests" / f"{digest(str(_HERE), question)}.json"
    with suppress(EmodscError, OSError, ValueError, LookupError, TypeError), _noting() as readings:
        record = read_json(path)
        for kind, name in (each.split(" ", 1) for each in record["read"]):
            _READERS[kind](name)
        if record["checksum"] == digest(_METHOD, readings, record["digest"]):
            return str(record["digest"])
    with _noting() as readings:
        found = work()
    record = {"digest": found, "read": [*readings], "checksum": digest(_METHOD, readings, found)}
    # A store that is full or read-only only costs the next run some time.
    with suppress(EmodscError, OSError):
        write_json(path, record, indent=None)
    return found
