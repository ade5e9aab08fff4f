"""Columns that change what a table's row means, and that nothing reads yet."""

import re
from collections.abc import Sequence
from pathlib import Path

from emodsc.core.errors import EmodscError
from emodsc.corpora.tables import Row, plain_heading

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
HEADINGS = re.compile("|".join(_MEANINGS.values()))
_BLANK_OR_DATE = re.compile(r"$|20\d\d[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]20\d\d")


def refuse_unread(table: Path, rows: Sequence[Row], corpus: str) -> None:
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
