"""Writing trimmed clips."""

from pathlib import Path
from typing import NamedTuple

import soundfile

from emodsc.audio.trim import Trim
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
        with target.open("wb") as file:
            soundfile.write(file, samples.clip(-1, 1), rate, "PCM_24", format="FLAC")
        lengths.append(len(samples))
    return lengths
