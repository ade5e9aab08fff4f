"""Matching the rows of a user's table to the files in a folder."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from emodsc.corpora import unread_columns
from emodsc.corpora.base import as_windows_text
from emodsc.corpora.options import OwnOptions
from emodsc.corpora.pattern import is_audio_name, without_suffix
from emodsc.corpora.tables import Row, read_table

_HEADINGS = {
    "path": ("path", "file", "file_name", "file_path", "audio", "audio_path", "wav", "clip"),
    "label": ("emotion", "label", "class"),
    "speaker": ("speaker", "speaker_id", "actor", "actor_id", "subject", "participant"),
    "gender": ("gender", "sex"),
    "language": ("language", "lang"),
    "split": ("split", "partition"),
}
_Parts = tuple[str, ...]


class Matched(NamedTuple):
    found: dict[str, list[Row]]
    """The rows of each file."""
    missing: dict[str, list[Row]]
    """The rows of each path that fits no file."""
    faults: list[str]


def match_rows(corpus: str, table: Path, options: OwnOptions, files: Sequence[str]) -> Matched:
    chosen: dict[str, tuple[str, ...]] = {key: (to,) for key, to in options.columns.items()}
    index = _FileIndex(files)
    rows = read_table(
        table,
        _HEADINGS | chosen,
        [list(dict.fromkeys(["path", "label", *chosen]))],
        names_clip=lambda cell: is_audio_name(cell) or bool(index.find(cell)),
        watch=unread_columns.HEADINGS,
        ignore=options.ignore_columns,
    )
    unread_columns.refuse_unread(table, rows, corpus)
    matched = Matched(defaultdict(list), defaultdict(list), [])
    for row in rows:
        match index.find(path := row.cells.pop("path")):
            case []:
                matched.missing[path or f"row {row.number}"].append(row)
            case [file]:
                matched.found[file].append(row)
            case several:
                matched.faults.append(
                    f"row {row.number}: `{path}` may be {' or '.join(several[:2])}. "
                    "Give its folder too."
                )
    return matched


class _FileIndex:
    """Finds a file whose path was typed in another case, without its suffix, or from elsewhere."""

    def __init__(self, files: Sequence[str]) -> None:
        self._exact = set(files)
        self._whole: dict[_Parts, list[str]] = defaultdict(list)
        self._endings: dict[_Parts, list[str]] = defaultdict(list)
        for file in files:
            names = {file, as_windows_text(file)}
            for parts in {_parts(each) for name in names for each in (name, without_suffix(name))}:
                self._whole[parts].append(file)
                for start in range(1, len(parts)):
                    self._endings[parts[start:]].append(file)

    def find(self, path: str) -> list[str]:
        if path in self._exact:
            return [path]
        parts = _parts(path)
        if found := self._whole.get(parts) or self._endings.get(parts):
            return found
        tails = (self._whole.get(parts[start:]) for start in range(1, len(parts)))
        return next(filter(None, tails), [])


def _parts(path: str) -> _Parts:
    return PurePosixPath(unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()).parts
