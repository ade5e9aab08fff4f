"""What the columns of a user's table mean."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from emodsc.core.errors import EmodscError
from emodsc.corpora.base import SCALES, plain
from emodsc.corpora.tables import Sheet, column_places, plain_heading

Column = Literal[
    "path", "label", "speaker", "gender", "language", "split", "start", "end", "duration",
    "channel", "rater", "arousal", "valence", "dominance",
]  # fmt: skip
HEADINGS = {
    "path": (
        *("path", "file", "file_name", "file_path", "audio", "audio_path", "wav", "clip"),
        *("audio_file", "audio_filepath", "wav_path", "recording"),
    ),
    "label": ("emotion", "label", "class", "emo", "emo_class"),
    "speaker": ("speaker", "speaker_id", "actor", "actor_id", "subject", "participant"),
    "gender": ("gender", "sex"),
    "language": ("language", "lang"),
    "split": ("split", "partition"),
    "arousal": ("arousal", "activation", "emo_act", "arousal_mean", "mean_arousal"),
    "valence": ("valence", "emo_val", "valence_mean", "mean_valence"),
    "dominance": ("dominance", "emo_dom", "dominance_mean", "mean_dominance"),
    "ratings": ("ratings",),
}
SAID = ("label", *SCALES)
"""What a rater can say of a clip."""

# Patterns are matched in lower case, without spaces or punctuation.
_OF = "(audio|chunk|clip|event|region|seg|segment|speech|turn|utt|utterance|window)?"
_TIME = "(time|timestamp|t)?"
_SECONDS = "s|secs?|seconds?|(hh?)?mm?ss(ms|f+|sss|mmm)?|ssmsec"
_MILLISECONDS = "ms|msecs?|millis|milliseconds?"
_UNIT = f"(in)?({_SECONDS}|{_MILLISECONDS})?"
_RATER = "(rater|annotator|labell?er|judge|listener|evaluator|coder|worker)"
_ID = "(id|idx|index|no|nr|num|number|name|code|lr)?"
_PATTERNS = {
    "start": f"{_OF}{_TIME}(starts?|beg|begin|beginning|onset|from){_TIME}{_UNIT}|[tx]min|inpoint",
    "end": f"{_OF}{_TIME}(ends?|stop|finish|to|until){_TIME}{_UNIT}|[tx]max|outpoint",
    "offset": f"{_OF}{_TIME}offset{_TIME}{_UNIT}",
    "duration": f"{_OF}(duration|dur|length){_UNIT}",
    "channel": f"({_OF}|speaker|stereo)(channel|chan|chnl|ch){_ID}",
    "rater": f"(label|emotion)?{_RATER}{_ID}",
}
# These too speak of a part of the file, but not clearly, or not in seconds.
_ANY_UNIT = (
    r"(at|in|of|pos|position|idx|index|point|offset|time|timestamp|timecode|ts|tc|t|hh?|mm?|ss?|ms"
    r"|msecs?|millis|milliseconds?|secs?|seconds?|mins?|minutes?|frames?|samples?|us|ns|fff?){0,5}"
)
_ANY_OF = f"({_OF}|call|file)"
_UNCLEAR = (
    f"{_ANY_OF}(time|timestamp|t|frame|sample|offset|ms|sec)?{_ANY_OF}"
    f"(starts?|beg|begin|beginning|onset|offset|ends?|stop|finish|from|to|until){_ANY_OF}{_ANY_UNIT}"
    f"|t[01]|{_ANY_OF}(time|timestamp|timecode|timerange|timespan|interval|span){_ANY_UNIT}"
)
_WORDS = {word: name for name in SAID for word in HEADINGS[name] if "_" not in word}
_AFTER = _WORDS | {"cat": "label", "a": "arousal", "v": "valence", "d": "dominance"}
_NUMBERED = re.compile(rf"({'|'.join(_WORDS)})\d+")
_DATE = re.compile(r"20\d\d[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]20\d\d")


class Layout(NamedTuple):
    headings: dict[str, str]
    """The heading of each column that is read."""
    raters: dict[str, dict[str, str]]
    """Where each rater has columns of their own, the headings of what they said."""


@dataclass(frozen=True)
class TableOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    raters: Sequence[str] = ()
    time_unit: str | None = None
    prefix: str = ""
    """What messages put before the name of an option."""

    @property
    def wanted(self) -> str:
        named = [f"`{heading}`" for heading in (*self.columns.values(), *self.raters)]
        return " and ".join(named or ["`path` and `label`, or a scale"]) + (
            f". Other headings go in `{self.prefix}columns`, or `{self.prefix}raters`"
        )

    def choose(self, header: Sequence[str]) -> dict[str, int]:
        """Return the places of the columns that may matter, if this row is a header."""
        places = self.places(header)
        named, rated = self._named("The table", places), self._rater_columns(places)
        says = rated or named.keys() & {*SAID, "ratings"}
        return places if says and {"path", *self.columns} <= named.keys() else {}

    def places(self, header: Sequence[str]) -> dict[str, int]:
        """Return the place of each column that may matter, by its heading."""
        named = {plain_heading(each) for own in self._accepted().values() for each in own}
        ignored = set(map(plain_heading, self.ignore))
        places: dict[str, int] = {}
        for place, heading in enumerate(header):
            key = plain_heading(heading)
            matters = key in named or _meaning(key) or self._rater(key) or _NUMBERED.fullmatch(key)
            if matters and key not in ignored:
                # A heading that repeats stays apart, to be refused if it is read.
                heading = heading.strip()
                places[heading + " " * place * (heading in places)] = place
        return places

    def layout(self, sheet: Sheet) -> Layout:
        """Return the columns to read. One that could change what a row means is read or refused."""
        every = list(sheet.rows[0].cells) if sheet.rows else []
        headings = self._named(sheet.name, every)
        others = [each for each in every if each not in headings.values()]
        found: dict[str, list[str]] = defaultdict(list)
        for heading in others:
            # A date says when a recording was made, not where in it.
            cells = (plain(row.cells[heading]) for row in sheet.rows)
            meaning = _meaning(plain_heading(heading))
            if meaning and any(cell and not _DATE.match(cell) for cell in cells):
                found[meaning].append(heading)
        unclear = found.pop("unclear", [])
        given = found.keys() | headings.keys()
        if offsets := found.pop("offset", []):
            if "start" not in given and given & {"duration", "end"}:
                found["start"] = offsets
            elif "end" not in given and any("onset" in each.lower() for each in found["start"]):
                found["end"] = offsets
            else:
                unclear += offsets
        if "end" in headings or found["end"] or not ("start" in headings or found["start"]):
            found.pop("duration", None)
        for name, own in found.items():
            if name in headings or len(own) > 1:
                unclear += own
            elif own:
                headings[name] = own[0]
        if len(times := headings.keys() & {"start", "end", "duration"}) == 1:
            unclear.append(headings[times.pop()])
        raters: dict[str, dict[str, str]] = defaultdict(dict)
        for heading, (rater, said) in self._rater_columns(others, headings).items():
            if raters[rater].setdefault(said, heading) != heading or "rater" in headings:
                unclear.append(heading)
        if any(plain_heading(own.get("label", "")) == who for who, own in raters.items()):
            # `rater1` may hold a name, where `label1` holds the label.
            numbered = (each for each in others if _NUMBERED.fullmatch(plain_heading(each)))
            unclear += [each for each in numbered if plain_heading(each) not in raters]
        if unclear:
            raise EmodscError(
                f"{sheet.name}: it is not clear what {' and '.join(f'`{h}`' for h in unclear)} "
                "would say of a row. A stretch takes one `start` and one `end` or `duration`, in "
                "seconds, milliseconds or as clock times; raters take one `rater` column, or "
                f"columns of their own. Rename them, or name them in `{self.prefix}columns`. "
                + self.ignoring(unclear)
            )
        if lacking := [each for each in self.raters if each.lower() not in raters]:
            raise EmodscError(f"{sheet.name} has no column of the rater `{lacking[0]}`.")
        return Layout(headings, dict(raters))

    def is_said(self, heading: str) -> bool:
        """Whether it heads labels or a scale."""
        return bool(self._named("", [heading]).keys() & SAID or self._rater(plain_heading(heading)))

    def is_fact(self, heading: str) -> bool:
        """Whether it heads something else that is known of a clip."""
        named = {*self._named("", [heading]), _meaning(plain_heading(heading))}
        return not named.isdisjoint(("speaker", "gender", "language", "split", "channel", "rater"))

    def ignoring(self, headings: Sequence[str]) -> str:
        names = ", ".join(f'"{each}"' for each in headings)
        return f"What means nothing here goes in `{self.prefix}ignore_columns`: [{names}]."

    def _accepted(self) -> dict[str, Sequence[str]]:
        taken = set(map(plain_heading, self.columns.values()))
        usual = {
            k: [h for h in own if plain_heading(h) not in taken] for k, own in HEADINGS.items()
        }
        return {**usual, **{name: [heading] for name, heading in self.columns.items()}}

    def _named(self, table: str, given: Iterable[str]) -> dict[str, str]:
        header = list(given)
        places = column_places(table, [*map(plain_heading, header)], self._accepted())
        return {name: header[place] for name, place in places.items()}

    def _rater(self, key: str) -> tuple[str, str] | None:
        """Return the rater and what they said, for a heading such as `rater2_arousal`."""
        named = {plain_heading(each): each.lower() for each in self.raters}
        who = "|".join([*map(re.escape, named), rf"{_RATER}(\d+|[a-z])", r"[ar]\d+"])
        before, after = ("|".join(each) for each in (_WORDS, _AFTER))
        match = re.fullmatch(f"(?P<before>{before})?(?P<who>{who})(?P<after>{after})?", key)
        if not match or _meaning(key) and key not in named:
            return None
        said = _AFTER[match["before"] or match["after"] or "label"]
        return named.get(match["who"], match["who"]), said

    def _rater_columns(
        self, header: Iterable[str], named: Container[str] = ()
    ) -> dict[str, tuple[str, str]]:
        """Beside a column of labels, a heading as short as `a1` is taken for something else."""
        found = {each: said for each in header if (said := self._rater(plain_heading(each)))}
        listed = {each.lower() for each in self.raters}
        return {
            heading: (rater, said)
            for heading, (rater, said) in found.items()
            if rater in listed
            or said not in named
            or not re.fullmatch(r"[ar]\d+", plain_heading(heading))
        }


def unit_of(heading: str) -> str | None:
    """Return `s` or `ms` if a heading of times states it."""
    key = plain_heading(heading)
    if re.search(f"(?<!ss)({_MILLISECONDS})$", key):
        return "ms"
    # `starts` is a word, and `start_s` a word and a unit.
    return "s" if re.search(r"[\W_]s\W*$|sec|ss", heading.lower()) else None


def _meaning(key: str) -> str | None:
    patterns = _PATTERNS | {"unclear": _UNCLEAR}
    return next((name for name, each in patterns.items() if re.fullmatch(each, key)), None)
