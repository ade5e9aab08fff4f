"""Who speaks when, from a table or an annotation file. Labels are not needed, and not read."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from emodsc.audio.clips import Clip
from emodsc.audio.decode import Location
from emodsc.core.errors import EmodscError
from emodsc.corpora.annotations import SUFFIXES, headed, read_tiers
from emodsc.corpora.base import AudioFile, plain, tidy, without_suffix
from emodsc.corpora.clips import stop_at
from emodsc.corpora.file_index import FileIndex
from emodsc.corpora.headings import HEADINGS, TableOptions
from emodsc.corpora.manifests import label_readings
from emodsc.corpora.stretches import Stretch, channel_faults, number, read_stretches
from emodsc.corpora.table_formats import read_text
from emodsc.corpora.tables import plain_heading, read_sheets

log = logging.getLogger(__name__)

_OPTIONS = TableOptions()
_WANTED = "`start` and `end`, or `file` and `speaker`"
_NO_SETTINGS = (
    "Such settings are for a corpus. For segments, remove a column or change its heading: "
    "`start_s` and `end_s` are in seconds, `start_ms` and `end_ms` in milliseconds."
)


class Turn(NamedTuple):
    stretch: Stretch
    speaker: str | None


class _Row(NamedTuple):
    place: str
    recording: str | None
    turn: Turn


def read_turns(tables: Sequence[Location], recordings: Sequence[Location]) -> list[list[Turn]]:
    """Return each recording's distinct turns. One that is called `-` has no name to go by."""
    locations = {str(each): os.fspath(each) for each in recordings}
    real = {name: os.path.abspath(name) for name in locations}
    # From the folder that they share, since a table may have been made on another machine.
    top = os.path.commonpath([*map(os.path.dirname, real.values())]) if real else ""
    index = FileIndex([AudioFile(name, os.path.relpath(at, top), at) for name, at in real.items()])
    turns: dict[str, dict[Turn, None]] = {name: {} for name in locations}
    for table in map(Path, tables):
        rows, faults, placed = list(_rows(table, index)), [], []
        named = {each.recording for each in rows}
        is_plain = len(turns) == len(named) == 1 and (None in named or "-" in turns)
        files = {
            name: [*turns] if is_plain else _meant(name or table.stem, table, index)
            for name in named
        }
        for place, name, turn in rows:
            if len(found := files[name]) > 1:
                faults.append(
                    f"{place}: it may mean {found[0]} or {found[1]}. Give the folder too."
                )
            elif found:
                turns[found[0]][turn] = None
                placed.append((place, Clip(locations[found[0]], *turn.stretch)))
        stop_at(str(table), faults or channel_faults(placed))
        if rows and not placed:
            raise EmodscError(
                f"{table} is about `{rows[0].recording or table.stem}`, which is none of the "
                "recordings given. Name the recording in a `file` column, or the table after it."
            )
        if others := len(rows) - len(placed):
            log.warning("%s: going on without its %d rows of other recordings.", table, others)
    return [[*turns[str(each)]] for each in recordings]


def _meant(name: str, table: Path, index: FileIndex) -> list[str]:
    folder = os.path.abspath(table.parent)
    found = index.find(name, folder) or index.find(without_suffix(name))
    return [each.path for each in found]


def _rows(table: Path, index: FileIndex) -> Iterator[_Row]:
    kind = next((k for k, suffix in SUFFIXES.items() if suffix == table.suffix.lower()), None)
    if kind == "audacity" and number("".join(read_text(table).split(None, 1)[:1])) is None:
        kind = None
    try:
        yield from _marks(kind, table) if kind else _table_rows(table, index)
    except EmodscError as error:
        if re.search("`(time_unit|columns|ignore_columns)`", str(error)):
            raise EmodscError(f"{error}\n{_NO_SETTINGS}") from None
        raise


def _table_rows(table: Path, index: FileIndex) -> Iterator[_Row]:
    def choose(header: Sequence[str]) -> dict[str, int]:
        places = {h: at for h, at in _OPTIONS.places(header).items() if not _OPTIONS.is_said(h)}
        return places if len(places) > 1 else {}

    for sheet in read_sheets(
        table, choose, _WANTED, index.names_clip, lambda t: label_readings(t, {})
    ):
        headings = _OPTIONS.layout(sheet).headings
        if sheet.rows and not headings.keys() & {"start", "path"}:
            raise EmodscError(f"{sheet.name} names no times and no files. Give it {_WANTED}.")
        stretches = read_stretches(sheet, headings, _OPTIONS)
        for row, stretch in zip(sheet.rows, stretches, strict=True):
            path, speaker = (row.cells.get(headings.get(each, "")) for each in ("path", "speaker"))
            place = f"{sheet.unit} {row.number}"
            if path == "":
                stop_at(sheet.name, [f"{place}: no file, though other rows have one. Fill it in."])
            yield _Row(place, path, Turn(stretch, _name(speaker)))


def _marks(kind: str, table: Path) -> Iterator[_Row]:
    """A tier named `speaker` holds their names. Of several others, each is one speaker's."""
    tiers = [headed(each, _OPTIONS, ()) for each in read_tiers(kind, table) if each.marks]
    of_names = [t for t in tiers if kind == "rttm" or plain_heading(t.name) in HEADINGS["speaker"]]
    said = [each for each in tiers if _OPTIONS.is_said(each.name)]
    for tier in of_names or said or tiers:
        speaker = tier.speaker or (None if said or len(tiers) == 1 else tier.name)
        for mark in tier.marks:
            stretch = Stretch(round(mark.start, 6), round(mark.end, 6), mark.channel)
            turn = Turn(stretch, _name(mark.text if of_names else speaker))
            yield _Row(f"turn {mark.number}", tier.recording, turn)


def _name(speaker: str | None) -> str | None:
    return tidy(speaker) if plain(speaker) not in ("", "<na>") else None
