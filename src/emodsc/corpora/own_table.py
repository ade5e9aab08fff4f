"""Matching the rows of a user's table to the files in a folder."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from emodsc.core.errors import EmodscError
from emodsc.corpora.base import CorpusFiles, as_windows_text, is_audio_name, without_suffix
from emodsc.corpora.tables import Row, plain_heading, read_table

HEADINGS = {
    "path": ("path", "file", "file_name", "file_path", "audio", "audio_path", "wav", "clip"),
    "label": ("emotion", "label", "class"),
    "speaker": ("speaker", "speaker_id", "actor", "actor_id", "subject", "participant"),
    "gender": ("gender", "sex"),
    "language": ("language", "lang"),
    "split": ("split", "partition"),
}
_Parts = tuple[str, ...]

# Columns that change what a row means, and that nothing reads yet.
# Headings are matched in lower case, without spaces or punctuation.
_OF = "(audio|call|chunk|clip|event|file|region|seg|segment|speech|turn|utt|utterance|window)?"
_UNIT = (
    r"(at|in|of|pos|position|idx|index|point|offset|time|timestamp|timecode|ts|tc|t|hh?|mm?|ss?|ms"
    r"|msecs?|millis|milliseconds?|secs?|seconds?|mins?|minutes?|frames?|samples?|us|ns|fff?)"
)
_BEFORE = "(time|timestamp|t|frame|sample|offset|ms|sec)"
_EDGE = "(start|starts|beg|begin|beginning|onset|offset|end|ends|stop|finish|from|to|until)"
_RATER = "(rater|annotator|labell?er|judge|listener|evaluator|coder|worker)"
_MEANINGS = {
    "a part of the file, but each row is taken for a whole file. Cut the audio into clips": (
        rf"{_OF}{_BEFORE}?{_OF}{_EDGE}{_OF}{_UNIT}{{0,5}}|[tx](min|max)|t[01]|(in|out)point"
        rf"|{_OF}(time|timestamp|timecode|timerange|timespan|interval|span){_UNIT}{{0,5}}"
    ),
    "one channel, but a file's channels are mixed. Save each channel as a file": (
        rf"({_OF}|speaker|stereo)(channel|chan|chnl|ch)(id|idx|index|no|nr|num|number|name|lr)?"
    ),
    "raters, but each file gets one label. Give one row and one label for each file": (
        rf"(label|emotion)?{_RATER}(id|name|no|nr|number|code|\d+|[a-c])?(label|emotion)?"
    ),
}
UNREAD = re.compile("|".join(_MEANINGS.values()))
_BLANK_OR_DATE = re.compile(r"$|20\d\d[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]20\d\d")


class Matched(NamedTuple):
    found: dict[str, list[Row]]
    """The rows of each file."""
    missing: dict[str, list[Row]]
    """The rows of each path that fits no file."""
    faults: list[str]


def match_rows(
    files: CorpusFiles, table: Path, columns: Iterable[tuple[str, str]], ignore: Sequence[str]
) -> Matched:
    chosen: dict[str, tuple[str, ...]] = {key: (to,) for key, to in columns}
    index = _FileIndex([file.relative for file in files.recordings])
    rows = read_table(
        table,
        HEADINGS | chosen,
        [list(dict.fromkeys(["path", "label", *chosen]))],
        names_clip=lambda cell: is_audio_name(cell) or bool(index.find(cell)),
        watch=UNREAD,
        ignore=ignore,
    )
    _refuse_unread(table, rows, files.corpus)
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


def _refuse_unread(table: Path, rows: Sequence[Row], corpus: str) -> None:
    """An empty column says nothing, and a date says when a recording was made, not where in it."""
    found = dict.fromkeys(
        heading
        for row in rows
        for heading, cell in row.watched.items()
        if not _BLANK_OR_DATE.match(cell)
    )
    faults = [
        f"{' and '.join(own)}: this names {meaning}."
        for meaning, pattern in _MEANINGS.items()
        if (own := [f"`{each}`" for each in found if re.fullmatch(pattern, plain_heading(each))])
    ]
    if faults:
        names = ", ".join(f'"{each}"' for each in found)
        otherwise = f"If they mean nothing here, set `corpora.{corpus}.ignore_columns: [{names}]`."
        raise EmodscError(
            "\n".join([f"{table} has columns that cannot be used.", *faults, otherwise])
        )
