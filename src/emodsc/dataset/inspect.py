"""Measuring one audio file for the catalog."""

from typing import NamedTuple

import numpy as np

from emodsc.audio.fingerprint import fingerprint
from emodsc.audio.read import UnusableAudio, audio_hash, check_audio, read_audio
from emodsc.audio.trim import Trim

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
    fingerprint: bytes | None = None


def inspect_files(locations: list[str], trim: Trim) -> list[Measures]:
    return [_inspect(location, trim) for location in locations]


def _inspect(location: str, trim: Trim) -> Measures:
    try:
        samples, rate = read_audio(location)
    except UnusableAudio as reason:
        return Measures(str(reason))
    try:
        check_audio(samples, rate)
    except UnusableAudio as reason:
        return Measures(str(reason), len(samples) / rate, rate)
    trimmed = trim.apply(samples, rate)
    return Measures(
        duration=len(samples) / rate,
        sample_rate=rate,
        audio_hash=audio_hash(samples, rate),
        trimmed_duration=len(trimmed) / rate,
        level_dbfs=round(10 * float(np.log10(np.mean(trimmed**2) + 1e-30)), 2),
        clipped=np.count_nonzero(np.abs(samples) >= _FULL_SCALE) / len(samples),
        fingerprint=fingerprint(samples, rate),
    )
