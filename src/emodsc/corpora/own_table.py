"""Matching the rows of a user's table to the files in a folder."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from emodsc.corpora.pattern import without_suffix
from emodsc.errors import EmodscError
from emodsc.tables import Row, read_table

_HEADINGS = {
    "path": ("path", "file", "file_name", "file_path", "audio", "audio_path", "wav", "clip"),
    "label": ("emotion", "label", "class"),
    "speaker": ("speaker", "speaker_id", "actor", "actor_id", "subject", "participant"),
    "gender": ("gender", "sex"),
    "language": ("language", "lang"),
    "split": ("split", "partition"),
}
_Parts = tuple[str, ...]


def rows_by_file(
    table: Path, headings: Iterable[tuple[str, str]], files: Sequence[str]
) -> dict[str, list[Row]]:
    chosen = {column: (heading,) for column, heading in headings}
    rows = read_table(table, _HEADINGS | chosen, [list(dict.fromkeys(["path", "label", *chosen]))])
    index = _FileIndex(files)
    found = defaultdict(list)
    for row in rows:
        path = row.cells.pop("path")
        matches = index.find(path)
        if len(matches) != 1:
            fault = (
                f"`{path}` may be {' or '.join(matches[:2])}. Give its folder too."
                if matches
                else f"the corpus's folder has no audio file `{path}`. Mend or remove the row."
            )
            raise EmodscError(f"{table}, row {row.number}: {fault}")
        found[matches[0]].append(row)
    return dict(found)


class _FileIndex:
    """Finds a file whose path was typed in another case, without its suffix, or from elsewhere."""

    def __init__(self, files: Sequence[str]) -> None:
        self._exact = set(files)
        self._whole: dict[_Parts, list[str]] = defaultdict(list)
        self._endings: dict[_Parts, list[str]] = defaultdict(list)
        for file in files:
            for parts in {_parts(file), _parts(without_suffix(file))}:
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
