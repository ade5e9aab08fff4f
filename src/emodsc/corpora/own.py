"""A user's own corpus: labelled by a table, by its folders or by a file-name pattern."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from emodsc.core.errors import suggest
from emodsc.core.settings import Several, Text
from emodsc.corpora.base import (
    UNRECOGNISED,
    AudioFile,
    ClipLabel,
    CorpusFiles,
    CorpusRecipe,
    Listed,
    with_slashes,
    without_suffix,
)
from emodsc.corpora.file_index import FileIndex
from emodsc.corpora.headings import Column, TableOptions
from emodsc.corpora.own_table import FIELDS, Entry, table_clips
from emodsc.corpora.tables import read_sheets

MAX_WILDCARDS = 4


class OwnRecipe(CorpusRecipe):
    label_suffixes: ClassVar[tuple[str, ...]] = ()

    table: str | None = None
    columns: dict[Column, Text] = {}
    """The table's headings, where they are not the usual ones."""
    ignore_columns: Several[Text] = ()
    """Headings to read nothing into, such as a `channel` that is not the audio's."""
    raters: Several[Text] = ()
    """The names of raters who have columns of their own."""
    time_unit: Literal["s", "ms"] | None = None
    """Of the times whose heading states none."""
    pattern: str | None = None
    label_folders: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.table) + bool(self.pattern) + self.label_folders != 1:
            raise ValueError(
                "give one of `table`, `pattern` and `label_folders: true`, or a class as `corpus`."
            )
        if self.pattern:
            compile_pattern(self.pattern)
        return self

    @property
    def example(self) -> str:
        return self.pattern or "{label}/*"

    def tables(self) -> list[str]:
        return [self.table] if self.table else []

    def clips(self, files: CorpusFiles) -> Iterable[Listed]:
        if self.table:
            return self._from_table(files, files.user.user_file(self.table))
        return self._from_names(files.recordings)

    def _from_names(self, recordings: list[AudioFile]) -> Iterator[Listed]:
        pattern = compile_pattern(self.example)
        for file in recordings:
            if match := pattern.search(without_suffix(path := with_slashes(file.relative))):
                yield file, self.label(**match.groupdict(), name=path, ratings=())
            else:
                yield file, ClipLabel(excluded=UNRECOGNISED)

    def _from_table(self, files: CorpusFiles, table: Path) -> Iterator[Listed]:
        columns = {str(name): heading for name, heading in self.columns.items()}
        prefix = f"corpora.{files.corpus}."
        options = TableOptions(columns, self.ignore_columns, self.raters, self.time_unit, prefix)
        index = FileIndex(files.recordings)
        sheets = read_sheets(table, options.choose, options.wanted, index.names_clip)
        yield from (clips := table_clips(str(self.table), sheets, options, index, self._label))
        listed = {file for file, _ in clips}
        for file in files.recordings:
            if file not in listed:
                yield file, ClipLabel(excluded="not in the table")

    def _label(self, file: AudioFile, entry: Entry) -> ClipLabel:
        fields: dict[str, Any] = {"label": None, **entry.fields, **entry.stretch._asdict()}
        return self.label(**fields, name=file.relative, ratings=entry.ratings)


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Return a regular expression to search a path without its suffix by.

    A field ends at the first character that follows it in the pattern, so it has one reading.
    """
    pieces = re.split(r"(\{[^{}]*\}|\*+)", without_suffix(pattern.replace("\\", "/")))
    texts, holes = pieces[::2], pieces[1::2]
    fields = [hole[1:-1] for hole in holes if hole[0] == "{"]
    for field in fields:
        if field not in FIELDS:
            raise ValueError(
                f"pattern: unknown field `{field}`. {suggest(field, FIELDS)} Or use *."
            )
    if "label" not in fields or len(set(fields)) < len(fields):
        raise ValueError("pattern: give {label}, and each field once.")
    if not all(texts[1:-1]):
        raise ValueError("pattern: two fields need a character between them.")
    if len(holes) - len(fields) > MAX_WILDCARDS:
        raise ValueError(f"pattern: more than the limit of {MAX_WILDCARDS} wildcards.")
    expression = "(?:^|/)" + re.escape(texts[0].removeprefix("./"))
    for hole, text in zip(holes, texts[1:], strict=True):
        field = f"(?P<{hole[1:-1]}>[^/{re.escape(text[:1])}]+)"
        expression += (field if hole[0] == "{" else "[^/]*") + re.escape(text)
    return re.compile(expression + "$", re.IGNORECASE)
