"""Measuring one audio file for the catalog."""

from typing import NamedTuple

import numpy as np

from emodsc.audio.decode import UnusableAudio, decoding
from emodsc.audio.read import audio_hash, check_audio, read_whole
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
    note: str | None = None
    """What is amiss with a file that is used all the same."""
    fingerprint: bytes = b""


def inspect_files(locations: list[str], trim: Trim) -> list[Measures]:
    return [_inspect(location, trim) for location in locations]


def identify_files(locations: list[str]) -> list[Measures]:
    """Check and hash the files, and measure nothing else."""
    return [_inspect(location, None) for location in locations]


def _inspect(location: str, trim: Trim | None) -> Measures:
    found = Measures()
    try:
        with decoding(location) as decoded:
            samples, rate = read_whole(decoded), decoded.sample_rate
        found = Measures(None, len(samples) / rate, rate, note="; ".join(decoded.notes) or None)
        check_audio(samples, rate)
        if trim is not None:
            # Not at the top, since `identify_files` starts faster without them.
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
