"""Recordings of noise, kept in the store as plain samples, so that any stretch is cheap to read."""

import hashlib
import os
import uuid
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emodsc.audio.decode import UnusableAudio, decoding
from emodsc.audio.read import read_windows
from emodsc.audio.types import Samples
from emodsc.augment.sounds import audio_in, naming_unusable, undamaged
from emodsc.core.code_digest import code_digest
from emodsc.core.files import file_state, read_json, replacing, write_json
from emodsc.core.folders import UserFiles, store_folder
from emodsc.core.hashing import digest
from emodsc.corpora.base import AudioFile

_WINDOW_S = 30
_FRAMES_A_SECOND = 50
# From lowest to highest sample: four steps of 16-bit audio.
_SILENT = 2**-13


class StoredNoise(NamedTuple):
    content_hash: str
    sample_rate: int
    length: int

    def read(self, place: float, count: int) -> Samples:
        """Return a stretch, from the first at `place` 0 to the last at 1. Short noise repeats."""
        file = _checked(_folder() / self.content_hash)
        if count > self.length:
            whole = np.fromfile(file, "<f4")
            return np.resize(np.roll(whole, -int(place * self.length)), count)
        return np.fromfile(file, "<f4", count, offset=4 * int(place * (self.length - count)))


_checked = cache(undamaged)


def _folder() -> Path:
    return store_folder() / "noises"


def pin(user: UserFiles, folder: str) -> tuple[StoredNoise, ...]:
    """Store a folder's sounds. The result owes nothing to their names or their place."""
    return tuple(sorted(set(map(_stored, audio_in(user, folder)))))


def _stored(file: AudioFile) -> StoredNoise:
    key = digest(os.path.realpath(file.location), file_state(file.location), code_digest(_convert))
    record = _folder() / f"{key}.json"
    if not record.exists() or not (_folder() / read_json(record)[0]).exists():
        with naming_unusable(file):
            write_json(record, _convert(file.location))
    return StoredNoise(*read_json(record))


def _convert(location: str) -> StoredNoise:
    """Decode to mono in bounded memory, and cut out silence, which no gain turns into noise."""
    content, length = hashlib.sha256(), 0
    unnamed = _folder() / f".{uuid.uuid4().hex}"
    with replacing(unnamed) as temporary, decoding(location) as decoded:
        with temporary.open("wb") as stored:
            for _, window in read_windows(decoded, _WINDOW_S, _WINDOW_S):
                sound = _sounding(window, decoded.sample_rate // _FRAMES_A_SECOND).astype("<f4")
                stored.write(sound.data)
                content.update(sound.data)
                length += len(sound)
        if not length:
            raise UnusableAudio("silent")
    unnamed.replace(_folder() / content.hexdigest())
    return StoredNoise(content.hexdigest(), decoded.sample_rate, length)


def _sounding(samples: Samples, frame: int) -> Samples:
    if not np.isfinite(samples).all():
        raise UnusableAudio("not finite")
    starts = np.arange(0, len(samples), frame)
    ranges = np.maximum.reduceat(samples, starts) - np.minimum.reduceat(samples, starts)
    return samples[np.repeat(ranges > _SILENT, frame)[: len(samples)]]
