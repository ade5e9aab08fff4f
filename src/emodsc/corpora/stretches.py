"""From a table's cells of times and channels to stretches of recordings."""

import math
import re
from collections.abc import Iterable, Mapping
from statistics import median
from typing import NamedTuple

from emodsc.audio.clips import Clip, read_clips
from emodsc.core.errors import EmodscError
from emodsc.corpora.base import plain
from emodsc.corpora.clips import stop_at
from emodsc.corpora.headings import TableOptions, unit_of
from emodsc.corpora.table_formats import cell_text
from emodsc.corpora.tables import Row, Sheet

# Few utterances last a minute, and hardly any less than 60 ms.
_USUAL_S = 60
_CHANNELS = {
    **dict.fromkeys(("left", "l"), 0),
    **dict.fromkeys(("right", "r"), 1),
    **dict.fromkeys(("", "mix", "both", "mono", "stereo")),
}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[., '’])\d{3}((?P=mark)\d{3})*(?!(?P=mark))([.,]\d+)?")
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_NO_VALUE = re.compile("^(NaT|<NA>)$")
_WITH_UNIT = re.compile(r"^(.*?) ?(ms|s|sec)?$")


class Stretch(NamedTuple):
    start: float | None = None
    end: float | None = None
    channel: int | None = None


def number(cell: str) -> float | None:
    """Read a number with a decimal point or comma. One such as 1,234 is taken for a fraction."""
    text = plain(cell).replace("\u2212", "-")
    if not _NUMBER.fullmatch(text):
        if not (grouped := _GROUPED.fullmatch(text)):
            return None
        text = text.replace(grouped["mark"], "")
    return float(text.replace(",", "."))


def read_stretches(
    sheet: Sheet, headings: Mapping[str, str], options: TableOptions
) -> list[Stretch]:
    """Return each row's stretch, or stop at all the rows that could mean another."""
    timed = {key: headings[key] for key in ("start", "end", "duration") if key in headings}
    if not timed and "channel" not in headings:
        return [Stretch()] * len(sheet.rows)
    times = _Times(sheet, timed.values(), options)
    stretches, faults = [], []
    for row in sheet.rows:
        try:
            span = _span({key: times.seconds(h, row.cells[h]) for key, h in timed.items()})
            channel = _channel(row.cells.get(headings.get("channel", ""), ""), headings, options)
            stretches.append(Stretch(*span, channel))
        except ValueError as fault:
            faults.append(f"{sheet.unit} {row.number}: {fault}")
    stop_at(sheet.name, faults)
    lengths = {
        row.number: end - start
        for row, (start, end, _) in zip(sheet.rows, stretches, strict=True)
        if start is not None and end is not None
    }
    if times.assumed and lengths and median(lengths.values()) > _USUAL_S:
        first = next(each for each, length in lengths.items() if length > _USUAL_S)
        doubt = (
            f"{sheet.unit} {first}: as seconds, its times make a clip of {lengths[first]:,.0f} s, "
            f"and most rows are that long. If they are milliseconds, set "
            f"`{options.prefix}time_unit` to ms, and if seconds, to s."
        )
        stop_at(sheet.name, [doubt])
    return stretches


def frame_stretches(frame: Mapping[str, Iterable[object]], options: TableOptions) -> list[Stretch]:
    """Return the stretch of each row of a table in memory, or none if it has no such columns."""
    kept = {each: list(frame[each]) for each in frame if options.places([each])}
    texts = ([_NO_VALUE.sub("", cell_text(cell)) for cell in own] for own in kept.values())
    rows = [dict(zip(kept, cells, strict=True)) for cells in zip(*texts, strict=True)]
    sheet = Sheet("The table", [Row(*each) for each in enumerate(rows)])
    headings, raters = options.layout(sheet)
    rated = [heading for own in raters.values() for heading in own.values()]
    if rated := rated + [headings[each] for each in ["rater"] if each in headings]:
        raise EmodscError(
            f"Each row is taken for one clip with one answer, which {rated} would change. Raters "
            f"need a workspace. {options.ignoring(rated)}"
        )
    return read_stretches(sheet, headings, options) if headings.keys() & Stretch._fields else []


def channel_faults(clips: Iterable[tuple[str, Clip]]) -> list[str]:
    """Each clip comes after its place. Counted from 1, each channel would be its neighbour."""
    first: dict[int, tuple[str, Clip]] = {}
    for place, clip in clips:
        if clip.channel is not None:
            first.setdefault(clip.channel, (place, clip))
    if not first or 0 in first:
        return []
    place, clip = first[max(first)]
    return [
        f"{place}: {found}. If the table counts from 1, subtract 1, or write left and right."
        for _, found in read_clips([clip._replace(start=0, end=0.1)])
        if isinstance(found, Exception) and str(found).startswith("no such channel")
    ]


class _Times:
    """Whether 1,234 is a fraction shows only in the table's other times."""

    def __init__(self, sheet: Sheet, headings: Iterable[str], options: TableOptions) -> None:
        self._units = {each: unit_of(each) or options.time_unit for each in headings}
        self._options = options
        cells = {row.cells[each] for row in sheet.rows for each in self._units}
        clear = [c for c in cells if number(c) is not None and not _DOUBTFUL.fullmatch(c)]
        fractions = (c for c in clear if max(c.count("."), c.count(",")) == 1)
        self._marks = {mark for each in fractions for mark in re.findall(r"([.,])\d*$", each)}
        self._has_whole = any(each.isdigit() for each in clear)
        self.assumed = False
        """Whether a time without any unit was taken for seconds."""

    def seconds(self, heading: str, cell: str) -> float | None:
        if not (text := plain(cell)):
            return None
        if text == "inf":
            return math.inf
        if clock := _CLOCK.fullmatch(text):
            parts = (float(each.replace(",", ".")) for each in clock.groups("0"))
            return sum(part * size for part, size in zip(parts, (86400, 3600, 60, 1), strict=True))
        digits, unit = _WITH_UNIT.findall(text)[0]
        unit = unit or self._units[heading]
        if (value := number(digits)) is None or value < 0:
            raise ValueError(
                f"`{heading}` is `{cell}`. Give seconds, or a time such as 0:01:02.5. "
                + self._options.ignoring([heading])
            )
        if _DOUBTFUL.fullmatch(digits) and not self._is_decimal(digits[-4], unit):
            raise ValueError(
                f"`{heading}` is `{cell}`, which may be {value:g} or {value * 1000:.0f}. Write no "
                "mark between thousands, and a fraction with one more 0."
            )
        if not unit and "ms" in self._units.values():
            raise ValueError(
                f"`{heading}` has no unit, though another time is in milliseconds. Add `_ms` or "
                f"`_s` to its heading, or set `{self._options.prefix}time_unit`."
            )
        self.assumed |= not unit
        return value / 1000 if unit == "ms" else value

    def _is_decimal(self, mark: str, unit: str | None) -> bool:
        if self._marks:
            return mark in self._marks
        return unit != "ms" and (mark == "." or not self._has_whole)


def _span(times: Mapping[str, float | None]) -> tuple[float | None, float | None]:
    start, end = times.get("start"), times.get("end", times.get("duration"))
    if start is None and end is None:
        return None, None
    if start is None or end is None:
        raise ValueError("one of its times is missing. Give both, or neither for the whole file.")
    if "end" not in times:
        end += start
    if end < start or start == math.inf:
        raise ValueError(f"it ends at {end:g} s, before its start at {start:g} s. Mend its times.")
    # Rounded, so that a time is the same number however it was written.
    start, end = round(start, 6), round(end, 6)
    return (start or None, None) if end == math.inf else (start, end)


def _channel(cell: str, headings: Mapping[str, str], options: TableOptions) -> int | None:
    if (text := plain(cell)) in _CHANNELS:
        return _CHANNELS[text]
    if (value := number(text)) is None or value not in range(256):
        raise ValueError(
            f"`{headings['channel']}` is `{cell}`. Give a number from 0, or left or right. "
            + options.ignoring([headings["channel"]])
        )
    return int(value)
