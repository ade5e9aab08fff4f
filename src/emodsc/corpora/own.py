"""A user's own corpus: labelled by a table, by its folders or by a file-name pattern."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal, Self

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
from emodsc.corpora.clips import speaker_faults, stop_at
from emodsc.corpora.own_table import match_rows

FIELDS = ("label", "speaker", "gender", "language", "split")
MAX_WILDCARDS = 4


class OwnRecipe(CorpusRecipe):
    label_suffixes: ClassVar[tuple[str, ...]] = ()

    table: str | None = None
    columns: dict[Literal["path", "label", "speaker", "gender", "language", "split"], Text] = {}
    """The table's headings, where they are not the usual ones."""
    ignore_columns: Several[Text] = ()
    """Headings to read nothing into, such as a `channel` that is not the audio's."""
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
                yield file, self.label(**match.groupdict(), name=path)
            else:
                yield file, ClipLabel(excluded=UNRECOGNISED)

    def _from_table(self, files: CorpusFiles, table: Path) -> Iterator[Listed]:
        rows, missing, faults = match_rows(files, table, self.columns.items(), self.ignore_columns)
        found = {}
        for path, (first, *others) in rows.items():
            found[path] = self.label(**first.cells, name=path)
            faults += [
                f"rows {first.number} and {other.number} say different things of {path}. Keep one."
                for other in others
                if self.label(**other.cells, name=path) != found[path]
            ]
        faults += speaker_faults((f"row {rows[path][0].number}", found[path]) for path in found)
        if len(missing) > len(found):
            path, (first, *_) = next(iter(missing.items()))
            faults.append(
                f"{len(missing):,} of its {len(missing) + len(found):,} paths fit no audio file "
                f"(first: row {first.number}, `{path}`). Check the folder, or remove those rows."
            )
        stop_at(str(table), faults)
        for file in files.recordings:
            yield file, found.get(file.relative, ClipLabel(excluded="not in the table"))
        # A row without a file gets its place in the catalog too.
        for path, own in missing.items():
            place = f"{self.table}, row {', '.join(str(row.number) for row in own)}"
            label = replace(
                self.label(**own[0].cells), name=path, excluded=f"no such file: {place}"
            )
            yield AudioFile(path, path, ""), label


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
