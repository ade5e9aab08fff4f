"""A user's own corpus: labelled by tables, annotation files, its folders or its names."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any, Literal, Self

from pydantic import model_validator

from emodsc.core.errors import EmodscError, suggest
from emodsc.core.settings import Several, Text
from emodsc.corpora.annotations import SUFFIXES, Format, annotation_sheets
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
from emodsc.corpora.find import find_tables
from emodsc.corpora.headings import Column, TableOptions
from emodsc.corpora.manifests import companions, label_readings
from emodsc.corpora.own_table import FIELDS, Entry, table_clips
from emodsc.corpora.tables import read_sheets

MAX_WILDCARDS = 4


class OwnRecipe(CorpusRecipe):
    table: Several[str] = ()
    """Each may have wildcards."""
    annotations: Several[Format] = ()
    """The kinds of label files that lie beside the audio."""
    columns: dict[Column, Text] = {}
    """The table's headings or the tiers' names, where they are not the usual ones."""
    ignore_columns: Several[Text] = ()
    """Headings to read nothing into, such as a `channel` that is not the audio's."""
    raters: Several[Text] = ()
    """The names of raters who have columns of their own."""
    speaker_tiers: Several[Text] = ()
    """Tiers that are named after a speaker, and hold that speaker's labels."""
    time_unit: Literal["s", "ms"] | None = None
    """Of the times whose heading states none."""
    pattern: str | None = None
    """Beside a table or annotations, it gives what they lack."""
    label_folders: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        listed = bool(self.table) + bool(self.annotations)
        if (listed or bool(self.pattern)) + self.label_folders != 1:
            raise ValueError(
                "give one of `table`, `annotations`, `pattern` and `label_folders: true`, or a "
                "class as `corpus`."
            )
        if self.pattern and ("label" in compile_pattern(self.pattern).groupindex) == bool(listed):
            raise ValueError(
                "pattern: give {label}, unless a table or annotations give the labels."
            )
        return self

    @property
    def example(self) -> str:
        return self.pattern or ("{label}/*" if self.label_folders else "")

    def suffixes(self) -> tuple[str, ...]:
        return tuple(SUFFIXES[each] for each in self.annotations)

    def tables(self) -> list[str]:
        return [each for table in self.table for each in (table, *companions(table))]

    def clips(self, files: CorpusFiles) -> Iterable[Listed]:
        if self.table or self.annotations:
            return self._from_rows(files)
        return self._from_names(files.recordings)

    def _from_names(self, recordings: list[AudioFile]) -> Iterator[Listed]:
        for file in recordings:
            if fields := self._in_name(file):
                yield file, self.label(**fields, name=with_slashes(file.relative))
            else:
                yield file, ClipLabel(excluded=UNRECOGNISED)

    def _in_name(self, file: AudioFile) -> dict[str, Any]:
        path = without_suffix(with_slashes(file.relative))
        match = self.example and compile_pattern(self.example).search(path)
        return match.groupdict() if match else {}

    def _from_rows(self, files: CorpusFiles) -> Iterator[Listed]:
        columns = {str(name): heading for name, heading in self.columns.items()}
        prefix = f"corpora.{files.corpus}."
        options = TableOptions(columns, self.ignore_columns, self.raters, self.time_unit, prefix)
        index = FileIndex(files.recordings)
        sheets = [*annotation_sheets(files.label_files, index, options, self.speaker_tiers)]
        if self.annotations and not sheets:
            raise EmodscError(
                f"{files.corpus}: no {' or '.join(self.suffixes())} file has labels for its audio. "
                "Put one beside each recording, under the recording's name."
            )
        read = partial(label_readings, columns=columns)
        for table in find_tables(files.user, self.table).values():
            sheets += read_sheets(table, options.choose, options.wanted, index.names_clip, read)
        source = ", ".join(self.table) or files.corpus
        yield from (clips := table_clips(source, sheets, options, index, self._label))
        listed = {file for file, _ in clips}
        reason = "not in the table" if self.table else "not annotated"
        yield from ((f, ClipLabel(excluded=reason)) for f in files.recordings if f not in listed)

    def _label(self, file: AudioFile, entry: Entry) -> ClipLabel:
        fields: dict[str, Any] = {"label": None, **self._in_name(file), **entry.stretch._asdict()}
        fields |= {name: cell for name, cell in entry.fields.items() if cell}
        return self.label(**fields, name=file.relative, ratings=entry.ratings)


@cache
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
    if len(set(fields)) < len(fields):
        raise ValueError("pattern: give each field once.")
    if not all(texts[1:-1]):
        raise ValueError("pattern: two fields need a character between them.")
    if len(holes) - len(fields) > MAX_WILDCARDS:
        raise ValueError(f"pattern: more than the limit of {MAX_WILDCARDS} wildcards.")
    expression = "(?:^|/)" + re.escape(texts[0].removeprefix("./"))
    for hole, text in zip(holes, texts[1:], strict=True):
        field = f"(?P<{hole[1:-1]}>[^/{re.escape(text[:1])}]+)"
        expression += (field if hole[0] == "{" else "[^/]*") + re.escape(text)
    return re.compile(expression + "$", re.IGNORECASE)
