"""Measuring one audio file for the catalog."""

from typing import NamedTuple

import numpy as np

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
    fingerprint: bytes = b""


def inspect_files(locations: list[str], trim: Trim) -> list[Measures]:
    return [_inspect(location, trim) for location in locations]


def identify_files(locations: list[str]) -> list[Measures]:
    """Check and hash the files, and measure nothing else."""
    return [_inspect(location, None) for location in locations]


def _inspect(location: str, trim: Trim | None) -> Measures:
    try:
        samples, rate = read_audio(location)
    except UnusableAudio as reason:
        return Measures(str(reason))
    try:
        check_audio(samples, rate)
    except UnusableAudio as reason:
        return Measures(str(reason), len(samples) / rate, rate)
    identity = Measures(None, len(samples) / rate, rate, audio_hash(samples, rate))
    if trim is None:
        return identity
    from emodsc.audio.fingerprint import fingerprint

    trimmed = trim.apply(samples, rate)
    return identity._replace(
        trimmed_duration=len(trimmed) / rate,
        level_dbfs=round(10 * float(np.log10(np.mean(trimmed**2) + 1e-30)), 2),
        clipped=int(np.count_nonzero(np.abs(samples) >= _FULL_SCALE)) / len(samples),
        fingerprint=fingerprint(samples, rate),
    )
