"""From the rows of a user's tables to clips. Several rows may speak of one clip."""

import json
import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from emodsc.audio.clips import Clip
from emodsc.audio.read import MAX_DURATION_S
from emodsc.core.errors import EmodscError
from emodsc.corpora.base import (
    SCALES,
    SPLIT_NAMES,
    AudioFile,
    ClipLabel,
    Listed,
    Rating,
    plain,
    tidy,
)
from emodsc.corpora.clips import alike_names, speaker_faults, stop_at
from emodsc.corpora.file_index import FileIndex
from emodsc.corpora.headings import Layout, TableOptions
from emodsc.corpora.stretches import Stretch, channel_faults, number, read_stretches
from emodsc.corpora.tables import Sheet

log = logging.getLogger(__name__)

FIELDS = ("label", "speaker", "gender", "language", "split")
MAX_NUMBERED_CLASSES = 20
_FACTS = ("source_label", "speaker", "gender", "language", "given_split")
_NAMED = 10


class Entry(NamedTuple):
    """What one row says."""

    number: int
    path: str
    stretch: Stretch
    fields: dict[str, str]
    ratings: list[Rating]


class _Origin(NamedTuple):
    shown: str
    prefix: str
    """What tells its rows from those of other sheets, if there are any."""
    unit: str


class _Said(NamedTuple):
    sheet: _Origin
    number: int
    place: str
    label: ClipLabel


_Placed = tuple[str, AudioFile, ClipLabel]


def read_entries(sheet: Sheet, options: TableOptions) -> list[Entry]:
    """Turn a table's cells into clips, or stop at all the rows that are in doubt."""
    layout = _without_worded_scales(sheet, options.layout(sheet))
    headings, entries, faults = layout.headings, [], []
    is_rated = layout.raters or headings.keys() & {"rater", "ratings", *SCALES}
    for row, stretch in zip(sheet.rows, read_stretches(sheet, headings, options), strict=True):
        fields = {name: row.cells[headings[name]] for name in FIELDS if name in headings}
        if "rater" in headings:
            fields.pop("label", None)
        try:
            ratings = _ratings(row.cells, layout, options) if is_rated else []
        except ValueError as fault:
            faults.append(f"{sheet.unit} {row.number}: {fault}")
        else:
            entries.append(Entry(row.number, row.cells[headings["path"]], stretch, fields, ratings))
    stop_at(sheet.name, faults)
    return entries


def _without_worded_scales(sheet: Sheet, layout: Layout) -> Layout:
    """A `valence` of `positive` and `negative` is no scale, nor is every `ratings` a list."""

    def is_read(name: str, heading: str) -> bool:
        cells = (row.cells[heading] for row in sheet.rows)
        if name == "ratings":
            return any(cell.startswith("[{") for cell in cells)
        return name not in SCALES or any(number(cell) is not None for cell in cells)

    kept = {name: heading for name, heading in layout.headings.items() if is_read(name, heading)}
    return layout._replace(headings=kept)


def _ratings(cells: Mapping[str, str], layout: Layout, options: TableOptions) -> list[Rating]:
    def rating(rater: str | None, label: str | None, given: Any, columns: Any) -> Rating:
        values = {}
        for scale in SCALES:
            if plain(cell := given.get(heading := columns.get(scale))):
                if (value := number(str(cell))) is None:
                    raise ValueError(
                        f"`{heading}` is `{cell}`. Give a number, or leave it empty. "
                        + options.ignoring([heading])
                    )
                values[scale] = value
        return Rating(rater, label, **values)

    headings, found = layout.headings, []
    for rater, own in layout.raters.items():
        found.append(rating(rater, cells.get(own.get("label", "")), cells, own))
    if (listed := cells.get(headings.get("ratings", ""), "")).startswith("[{"):
        names = {scale: scale for scale in SCALES}
        found += [rating(e.get("rater"), e.get("label"), e, names) for e in json.loads(listed)]
    if "rater" in headings:
        name = tidy(cells[headings["rater"]]).lower()
        own_row = rating(name, cells.get(headings.get("label", "")), cells, headings)
        if not name and (plain(own_row.label) or own_row[2:] != Rating()[2:]):
            raise ValueError("no rater, though other rows have one. Fill it in.")
        return [*found, own_row]
    # Beside the raters' own values, a scale's column holds their mean.
    unrated = [each for each in SCALES if all(getattr(r, each) is None for r in found)]
    return [*found, rating(None, None, cells, {each: headings.get(each) for each in unrated})]


def table_clips(
    source: str,
    sheets: Sequence[Sheet],
    options: TableOptions,
    index: FileIndex,
    label: Callable[[AudioFile, Entry], ClipLabel],
) -> list[Listed]:
    """Return a clip for all rows of one stretch. Those without a file are left out, as such."""
    if not any(sheet.rows for sheet in sheets):
        raise EmodscError(f"{source} has no rows. Give one for each clip.")
    faults: list[str] = []
    clips: list[_Placed] = []
    for (file, stretch), rows in _by_clip(sheets, options, index, label, faults).items():
        clip = rows[0].label
        for row in rows[1:]:
            if merged := _merged(clip, row.label):
                clip = merged
            elif file.location:
                first = next((each for each in rows if not _merged(each.label, row.label)), rows[0])
                both = f"{first.place} and {row.place}"
                if first.sheet is row.sheet:
                    both = f"{row.sheet.prefix}{row.sheet.unit}s {first.number} and {row.number}"
                name = file.relative + Clip("", *stretch).suffix
                faults.append(f"{both} say different things of {name}. Keep one.")
        sheet = rows[0].sheet
        numbers = ", ".join(str(each.number) for each in rows if each.sheet is sheet)
        clip = _placed(clip, file, f"{sheet.shown}, {sheet.unit} {numbers}")
        clips.append((rows[0].place, file, clip))
    stop_at(source, [*faults, *_faults(clips, options.prefix)])
    _report_shared_speakers(source, [clip for *_, clip in clips if not clip.excluded])
    return [(file, clip) for _, file, clip in clips]


def _by_clip(
    sheets: Sequence[Sheet],
    options: TableOptions,
    index: FileIndex,
    label: Callable[[AudioFile, Entry], ClipLabel],
    faults: list[str],
) -> dict[tuple[AudioFile, Stretch], list[_Said]]:
    said = defaultdict(list)
    # The catalog is the same on every machine.
    common = os.path.commonpath([os.path.abspath(os.path.dirname(each.name)) for each in sheets])
    for sheet in sheets:
        shown, several = os.path.relpath(sheet.name, common), len(sheets) > 1
        origin = _Origin(shown, f"{shown}, " * several, sheet.unit)
        splits = {SPLIT_NAMES.get(word) for word in re.findall("[a-z]+", shown.lower())} - {None}
        find = cache(partial(index.find, folder=os.path.realpath(os.path.dirname(sheet.name))))
        for entry in read_entries(sheet, options):
            if several and len(splits) == 1:
                entry.fields.setdefault("split", str(*splits))
            place = f"{origin.prefix}{sheet.unit} {entry.number}"
            path = entry.path or place
            file, *others = find(entry.path) or [AudioFile(path, path, "")]
            if others:
                faults.append(
                    f"{place}: `{path}` may be {file.relative} or {others[0].relative}. "
                    "Give its folder too."
                )
            else:
                said[file, entry.stretch].append(
                    _Said(origin, entry.number, place, label(file, entry))
                )
    return said


def _faults(clips: Sequence[_Placed], prefix: str) -> Iterator[str]:
    present = [(place, file, clip) for place, file, clip in clips if file.location]
    yield from speaker_faults((place, clip) for place, _, clip in present)
    raters = ((each.rater, place) for place, _, clip in present for each in clip.ratings)
    yield from alike_names(((name, place) for name, place in raters if name), "raters")
    sides = ((at, f, c.channel) for at, f, c in present if c.channel is not None)
    yield from channel_faults((at, Clip(f.location, channel=side)) for at, f, side in sides)
    yield from _numbered_label_faults([(place, clip) for place, _, clip in present], prefix)
    files = {file for _, file, _ in clips}
    if (missing := sum(not file.location for file in files)) * 2 > len(files):
        place, lost, _ = next(each for each in clips if not each[1].location)
        yield (
            f"{missing:,} of its {len(files):,} paths fit no audio file (first: {place}, "
            f"`{lost.path}`). Check the folder, or remove those rows."
        )


def _merged(one: ClipLabel, other: ClipLabel) -> ClipLabel | None:
    """Return all that two rows say of a clip, or None if they contradict each other."""

    def joined(first: Sequence[Any], second: Sequence[Any]) -> list[Any] | None:
        pairs = [{a, b} - {None} for a, b in zip(first, second, strict=True)]
        return (
            None if any(len(each) > 1 for each in pairs) else [min(p, default=None) for p in pairs]
        )

    if one == other:
        return one
    if not (facts := joined(*([getattr(clip, each) for each in _FACTS] for clip in (one, other)))):
        return None
    ratings = list(one.ratings)
    places = {each.rater: place for place, each in enumerate(ratings)}
    for rating in other.ratings:
        if (place := places.get(rating.rater)) is None:
            ratings.append(rating)
        elif both := joined(ratings[place], rating):
            ratings[place] = Rating(*both)
        else:
            return None
    deciding = max(one, other, key=lambda each: (bool(each.source_label), not each.excluded))
    return replace(deciding, **dict(zip(_FACTS, facts, strict=True)), ratings=tuple(ratings))


def _placed(clip: ClipLabel, file: AudioFile, place: str) -> ClipLabel:
    is_whole = (clip.start, clip.end, clip.channel) == Stretch()
    if is_whole and file.location and not clip.ratings:
        return clip
    excluded = clip.excluded if file.location else f"no such file: {place}"
    if not excluded and clip.start is not None and clip.end is not None:
        if clip.end == clip.start:
            excluded = f"no such stretch: a point in time, {place}"
        elif clip.end - clip.start > MAX_DURATION_S:
            excluded = f"too long: over {MAX_DURATION_S} s, {place}"
    ratings = tuple(sorted(clip.ratings, key=lambda each: each.rater or ""))
    return replace(clip, excluded=excluded, ratings=ratings, place=None if is_whole else place)


def _numbered_label_faults(clips: Sequence[tuple[str, ClipLabel]], prefix: str) -> Iterator[str]:
    """Numbers may be the codes of classes, or a scale under the wrong heading."""
    places: dict[str, str] = {}
    for place, clip in clips:
        for label in (clip.source_label, *(each.label for each in clip.ratings)):
            if label and not clip.excluded:
                places.setdefault(label, place)
    values = {label: value for label in places if (value := number(label)) is not None}
    if len(values) * 2 <= len(places):
        return
    cure = (
        f"If they are a scale, head their column {', '.join(SCALES[:2])} or {SCALES[2]}. If they "
        f"stand for classes, name those in `{prefix}labels`."
    )
    whole = {value for value in values.values() if value.is_integer()}
    if len(whole) < len(values) or len(values) > MAX_NUMBERED_CLASSES:
        label = next((each for each, value in values.items() if value not in whole), [*values][-1])
        yield f"{places[label]}: `{label}` is one of {len(values)} numbers among the labels. {cure}"
    else:
        log.warning(
            "The labels %s are numbers, each taken for a class. %s", ", ".join(values), cure
        )


def _report_shared_speakers(source: str, clips: Sequence[ClipLabel]) -> None:
    splits: dict[str, set[str]] = defaultdict(set)
    for clip in clips:
        if clip.speaker and clip.given_split:
            splits[clip.speaker].add(clip.given_split)
    if shared := sorted(speaker for speaker, own in splits.items() if len(own) > 1):
        log.warning(
            "%s: %d of %d speakers are in more than one of its splits (%s), so a score on those "
            "splits is not one on unseen speakers.",
            *(source, len(shared), len(splits)),
            ", ".join(shared[:_NAMED] + ["..."] * (len(shared) > _NAMED)),
        )
