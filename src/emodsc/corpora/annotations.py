"""Audacity's, Praat's, ELAN's and RTTM files beside the audio, as tables."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

import numpy as np

from emodsc.core.errors import EmodscError
from emodsc.corpora.base import AudioFile
from emodsc.corpora.file_index import FileIndex
from emodsc.corpora.headings import TableOptions
from emodsc.corpora.stretches import number
from emodsc.corpora.table_formats import read_text, require_small
from emodsc.corpora.tables import Row, Sheet

log = logging.getLogger(__name__)

Format = Literal["audacity", "textgrid", "elan", "rttm"]
SUFFIXES = {"audacity": ".txt", "textgrid": ".textgrid", "elan": ".eaf", "rttm": ".rttm"}


class Mark(NamedTuple):
    number: int
    start: float
    end: float
    text: str
    channel: int | None = None


class Tier(NamedTuple):
    name: str
    marks: list[Mark]
    speaker: str | None = None
    recording: str | None = None
    """Where one file speaks of several."""


def annotation_sheets(
    files: Sequence[AudioFile], index: FileIndex, options: TableOptions, speakers: Sequence[str]
) -> Iterator[Sheet]:
    """Yield a table for each file of labels. Beside others, an RTTM file gives their speakers."""
    kinds = {suffix: kind for kind, suffix in SUFFIXES.items()}
    found: dict[tuple[AudioFile, str], list[Tier]] = defaultdict(list)
    turns: dict[str, list[Tier]] = defaultdict(list)
    has_others = any(not file.relative.lower().endswith(".rttm") for file in files)
    for file in files:
        beside = PurePosixPath(file.relative)
        kind, own = kinds[beside.suffix.lower()], _recording(str(beside.with_suffix("")), index)
        if kind == "audacity" and not index.find(own):
            log.warning("Going on without %s, which is named after no recording.", file.path)
            continue
        for tier in read_tiers(kind, Path(file.location)):
            path = _recording(str(beside.parent / tier.recording), index) if tier.recording else own
            if kind == "rttm" and has_others:
                turns[path].append(tier._replace(name=options.columns.get("speaker", "speaker")))
            else:
                found[file, path].append(tier)
    for (file, path), tiers in found.items():
        rows = _rows(file.path, path, tiers + turns[path], options, speakers)
        is_text = file.relative.lower().endswith((".txt", ".rttm"))
        yield Sheet(file.path, rows, "line" if is_text else "interval")


def _recording(stem: str, index: FileIndex) -> str:
    """The labels may also have a folder of their own."""
    path = stem if index.find(stem) else PurePosixPath(stem).name
    return found[0].relative if len(found := index.find(path)) == 1 else path


def read_tiers(kind: str, path: Path) -> list[Tier]:
    require_small(path)
    try:
        return list(_READERS[kind](path))
    except EmodscError:
        raise
    except Exception as error:
        # pympi raises plain exceptions.
        raise EmodscError(
            f"{path} cannot be read as {kind} ({error}). Save it again, in UTF-8."
        ) from None


def _rows(
    name: str, path: str, tiers: list[Tier], options: TableOptions, speakers: Sequence[str]
) -> list[Row]:
    """Each mark of a label or a scale is a row. Other tiers fill in what lies at its time."""
    tiers = [headed(each, options, speakers) for each in tiers if each.name not in options.ignore]
    facts = [each for each in tiers if options.is_fact(each.name)]
    said = [each for each in tiers if options.is_said(each.name)]
    others = [each for each in tiers if each.marks and each not in facts]
    if not said and len(others) > 1:
        raise EmodscError(
            f"{name} has the tiers {', '.join(f'`{each.name}`' for each in others)}. Name that of "
            f"the labels, as in `{options.prefix}columns: {{label: {others[0].name}}}`, or list "
            f"those that hold one speaker's labels each in `{options.prefix}speaker_tiers`."
        )
    said = said or [each._replace(name=options.columns.get("label", "label")) for each in others]
    speaker = options.columns.get("speaker", "speaker")
    blank = dict.fromkeys([*(each.name for each in said + facts), speaker], "")
    finders = {each.name: _text_at(each.marks) for each in facts if each.marks}
    rows = []
    for tier in said:
        for mark in tier.marks:
            cells = blank | {heading: find(mark) for heading, find in finders.items()}
            cells |= {"path": path, "start_s": f"{mark.start:f}", "end_s": f"{mark.end:f}"}
            cells |= {tier.name: mark.text.strip(), speaker: tier.speaker or cells[speaker]}
            cells.setdefault("channel", "" if mark.channel is None else str(mark.channel))
            rows.append(Row(mark.number, cells))
    return rows


def headed(tier: Tier, options: TableOptions, speakers: Sequence[str]) -> Tier:
    """Read `emotion@Ann` and `Ann - emotion` as the tier `emotion`, of the speaker Ann."""
    if tier.name in speakers:
        label = options.columns.get("label", "emotion")
        return tier._replace(name=label, speaker=tier.speaker or tier.name)
    parts = re.split("@| - ", tier.name)
    if len(parts) == 2 and not options.is_said(tier.name):
        for heading, speaker in (parts, parts[::-1]):
            if options.is_said(heading):
                return tier._replace(name=heading, speaker=tier.speaker or speaker)
    return tier


def _text_at(marks: list[Mark]) -> Callable[[Mark], str]:
    """Return what finds the text that covers most of a mark. A tie finds none."""
    texts, codes = np.unique([each.text.strip() for each in marks], return_inverse=True)
    starts, ends = np.array([(each.start, each.end) for each in marks]).T

    def find(mark: Mark) -> str:
        shared = (np.minimum(ends, mark.end) - np.maximum(starts, mark.start)).clip(0)
        totals = np.bincount(codes, shared).round(6)
        best = texts[(totals == totals.max()) & (totals > 0)]
        return str(best[0]) if len(best) == 1 else ""

    return find


def _times(path: Path, line: int, cells: Sequence[str]) -> list[float]:
    if len(times := [each for each in map(number, cells) if each is not None]) != 2:
        raise EmodscError(f"{path}, line {line}: two times in seconds are missing. Mend the line.")
    return times


def _audacity(path: Path) -> Iterator[Tier]:
    marks = []
    for line, text in enumerate(read_text(path).splitlines(), 1):
        # A line that opens with a backslash gives the frequencies of the label above it.
        if (cells := text.split(None, 2)) and cells[0] != "\\":
            start, end = _times(path, line, cells[:2])
            marks.append(Mark(line, start, end, "".join(cells[2:])))
    yield Tier("label", marks)


def _rttm(path: Path) -> Iterator[Tier]:
    recordings: dict[str, list[Mark]] = defaultdict(list)
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if (cells := text.split()) and cells[0].upper() == "SPEAKER":
            start, length = _times(path, line, cells[3:5])
            recordings[cells[1]].append(Mark(line, start, start + length, cells[7], int(cells[2])))
    for name, marks in recordings.items():
        # Its channels count from 1, and tools that hear the mix write 1 or 0 throughout.
        channels = {each.channel or 0 for each in marks}
        first = min(*channels, 1)
        marks = [
            each._replace(channel=None if channels == {first} else (each.channel or 0) - first)
            for each in marks
        ]
        yield Tier("label", marks, recording=name if len(recordings) > 1 else None)


def _textgrid(path: Path) -> Iterator[Tier]:
    from praatio import textgrid

    for tier in textgrid.openTextgrid(str(path), False, "silence").tiers:
        # A point has one time, and an interval two.
        marks = [Mark(n, own[0], own[-2], own[-1]) for n, own in enumerate(tier.entries, 1)]
        yield Tier(tier.name, marks)


def _elan(path: Path) -> Iterator[Tier]:
    from pympi.Elan import Eaf

    document = Eaf(str(path), suppress_version_warning=True)
    # ELAN counts from where the recording was synchronised.
    sounds = sorted(document.media_descriptors, key=lambda m: "audio" not in m.get("MIME_TYPE", ""))
    origin = int(sounds[0].get("TIME_ORIGIN", 0)) if sounds else 0
    for name in document.get_tier_names():
        marks = []
        for place, (start, end, text, *_) in enumerate(document.get_annotation_data_for_tier(name)):
            # One without times of its own is refused, if its tier is read.
            times = [-1 if each is None else (each + origin) / 1000 for each in (start, end)]
            marks.append(Mark(place + 1, times[0], times[1], text or ""))
        yield Tier(name, marks, document.get_parameters_for_tier(name).get("PARTICIPANT"))


_READERS = {"audacity": _audacity, "textgrid": _textgrid, "elan": _elan, "rttm": _rttm}
