"""Measuring clips, and remembering the results, so that only new and touched files are read."""

import base64
import json
import os
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emodsc.audio.clips import Audio, Clip, read_clips, reading_order, sections
from emodsc.audio.decode import UnusableAudio
from emodsc.audio.read import audio_hash, check_audio
from emodsc.audio.trim import Trim
from emodsc.core.code_digest import code_digest
from emodsc.core.files import file_state, write_json
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest
from emodsc.core.workers import Runner, in_batches

_FULL_SCALE = 0.99


class Measures(NamedTuple):
    excluded: str | None = None
    duration: float | None = None
    sample_rate: int | None = None
    audio_hash: str | None = None
    trimmed_duration: float | None = None
    level_dbfs: float | None = None
    """The RMS of the trimmed clip."""
    clipped: float | None = None
    """The share of samples within 1% of full scale."""
    note: str | None = None
    """What is amiss with a clip that is used all the same."""
    fingerprint: bytes = b""


def measure(clips: Iterable[Clip], run: Runner, trim: Trim | None = None) -> dict[Clip, Measures]:
    """Return each clip's measures. The store remembers them, in one record for each folder."""
    method, key_of = code_digest(measure), cache(_key)
    folders: dict[str, list[Clip]] = {}
    for clip in dict.fromkeys(clips):
        folders.setdefault(os.path.dirname(clip.location), []).append(clip)
    known: dict[Clip, Measures] = {}
    unknown: dict[str, list[tuple[Clip, str]]] = {}
    for folder, own in folders.items():
        files = _read(_record(folder, trim), method)
        for clip in own:
            # Taken before reading, so that a file that changes meanwhile is read again next time.
            key = key_of(clip.location)
            if stored := files.get(key, {}).get(clip.suffix):
                known[clip] = Measures._make([*stored[:-1], base64.b64decode(stored[-1])])
            else:
                unknown.setdefault(folder, []).append((clip, key))
    if missing := [clip for own in unknown.values() for clip, _ in own]:
        missing.sort(key=reading_order)
        found = in_batches(
            run, partial(inspect_clips, trim=trim), missing, "reading files", sections()
        )
        known.update(zip(missing, found, strict=True))
    for folder, keyed in unknown.items():
        _remember(folder, _record(folder, trim), method, [(c, key, known[c]) for c, key in keyed])
    return known


def _key(location: str) -> str:
    return f"{file_state(location)}/{os.path.basename(location)}"


def _record(folder: str, trim: Trim | None) -> Path:
    return store_folder() / "measures" / f"{digest(os.path.realpath(folder), repr(trim))}.json"


def _read(record: Path, method: str) -> dict[str, dict[str, list[Any]]]:
    try:
        stored = json.loads(record.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return dict(stored["files"]) if stored["method"] == method else {}


def _remember(
    folder: str, record: Path, method: str, new: list[tuple[Clip, str, Measures]]
) -> None:
    """Add to the record as it is now, since other runs share it, and drop what has changed."""
    files = {
        key: clips
        for key, clips in _read(record, method).items()
        if key == _key(os.path.join(folder, os.path.basename(key)))
    }
    for clip, key, found in new:
        # A file that could not be opened may open next time.
        if not (found.excluded or "").startswith("unreadable"):
            fingerprint = base64.b64encode(found.fingerprint).decode()
            files.setdefault(key, {})[clip.suffix] = [*found[:-1], fingerprint]
    write_json(record, {"method": method, "files": files}, indent=None)


def inspect_clips(clips: list[Clip], trim: Trim | None = None) -> list[Measures]:
    found = {
        clip: inspect_audio(audio, trim) if isinstance(audio, Audio) else Measures(str(audio))
        for clip, audio in read_clips(clips)
    }
    return [found[clip] for clip in clips]


def inspect_audio(audio: Audio, trim: Trim | None = None) -> Measures:
    """Without `trim`, check and hash the audio, and measure nothing else."""
    samples, rate, note = audio
    found = Measures(None, len(samples) / rate, rate, note=note)
    try:
        check_audio(samples, rate)
        if trim is not None:
            # Not at the top, since `emodsc extract` starts faster without them.
            from emodsc.audio.fingerprint import fingerprint
            from emodsc.audio.speech import check_speech

            trimmed = trim.apply(samples, rate)
            found = found._replace(
                trimmed_duration=len(trimmed) / rate,
                level_dbfs=round(10 * float(np.log10(np.mean(trimmed**2) + 1e-30)), 2),
                clipped=int(np.count_nonzero(np.abs(samples) >= _FULL_SCALE)) / len(samples),
            )
            check_speech(trimmed, rate)
            found = found._replace(fingerprint=fingerprint(samples, rate))
    except UnusableAudio as reason:
        return found._replace(excluded=str(reason))
    return found._replace(audio_hash=audio_hash(samples, rate))
