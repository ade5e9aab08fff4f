"""Measuring one audio file for the catalog."""

from typing import NamedTuple

from emodsc.audio.read import UnusableAudio, audio_hash, check_audio, read_audio


class Measures(NamedTuple):
    excluded: str | None = None
    duration: float | None = None
    sample_rate: int | None = None
    audio_hash: str | None = None


def inspect_files(locations: list[str]) -> list[Measures]:
    return [_inspect(location) for location in locations]


def _inspect(location: str) -> Measures:
    try:
        samples, rate = read_audio(location)
    except UnusableAudio as reason:
        return Measures(str(reason))
    try:
        check_audio(samples, rate)
    except UnusableAudio as reason:
        return Measures(str(reason), len(samples) / rate, rate)
    return Measures(None, len(samples) / rate, rate, audio_hash(samples, rate))
