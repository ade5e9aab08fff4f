"""Writing trimmed clips."""

from pathlib import Path
from typing import NamedTuple

from emodsc.audio.trim import Trim
from emodsc.audio.write import write_audio
from emodsc.store.rows import Clip, Views


class Exported(NamedTuple):
    clip: Clip
    target: Path
    sample_rate: int


def write_clips(clips: list[Exported], trim: Trim) -> list[int]:
    """Return each clip's number of samples."""
    lengths = []
    for clip, target, rate in clips:
        samples = Views.read(clip, trim).get(rate)[0].samples
        write_audio(target, samples.clip(-1, 1), rate, "PCM_24")
        lengths.append(len(samples))
    return lengths
