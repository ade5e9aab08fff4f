"""Corpora whose files are matched by name to the rows of their own label files."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath

from emodsc.corpora.base import UNRECOGNISED, AudioFile, ClipLabel, Listed


def join_by_name(
    recordings: list[AudioFile],
    parse: Callable[[PurePath], ClipLabel | None],
    rows: Iterable[ClipLabel],
) -> Iterator[Listed]:
    """Yield each recording with its row, and each row without a recording as left out."""
    by_name = {row.name or "": row for row in rows}
    missing = dict(by_name)
    for file in recordings:
        named = parse(PurePath(file.relative)) or ClipLabel(excluded=UNRECOGNISED)
        missing.pop(name := named.name or "", None)
        row = by_name.get(name) or replace(named, excluded="no label")
        yield file, replace(row, excluded=named.excluded or row.excluded)
    for name, row in missing.items():
        yield AudioFile(name, name, ""), replace(row, excluded="no such file")
