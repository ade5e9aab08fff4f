"""Finding the file that a path in a user's table means."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from emodsc.corpora.base import AudioFile, as_windows_text, is_audio_name, without_suffix

_Parts = tuple[str, ...]
_Found = dict[_Parts, list[AudioFile]]


class FileIndex:
    """Finds a file whose path was typed in another case, without its suffix, or from elsewhere."""

    def __init__(self, files: Sequence[AudioFile]) -> None:
        self._exact = {name: file for file in files for name in (file.location, file.relative)}
        self._files = files

    @cached_property
    def _by_parts(self) -> tuple[_Found, _Found]:
        """The files by their whole paths, and by the endings of those."""
        whole: _Found = defaultdict(list)
        endings: _Found = defaultdict(list)
        for file in self._files:
            names = {file.relative, as_windows_text(file.relative)}
            for parts in {_parts(each) for name in names for each in (name, without_suffix(name))}:
                whole[parts].append(file)
                for start in range(1, len(parts)):
                    endings[parts[start:]].append(file)
        return whole, endings

    def find(self, path: str, folder: str = "") -> list[AudioFile]:
        """A path may also start from `folder`, the table's own."""
        if file := self._exact.get(path) or self._exact.get(os.path.join(folder, path)):
            return [file]
        parts, (whole, endings) = _parts(path), self._by_parts
        if found := whole.get(parts) or endings.get(parts):
            return found
        tails = (whole.get(parts[start:]) for start in range(1, len(parts)))
        return next(filter(None, tails), [])

    def names_clip(self, cell: str) -> bool:
        return is_audio_name(cell) or bool(self.find(cell))


def _parts(path: str) -> _Parts:
    return PurePosixPath(unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()).parts
