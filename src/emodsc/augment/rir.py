"""Reverberation by a room's impulse response, at the clip's own length and loudness."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from emodsc.audio.level import rms
from emodsc.audio.read import read_audio
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.augment.base import Draw, Transform
from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest
from emodsc.core.folders import response_folder

MAX_RESPONSE_S = 10
_ONSET = 0.1


class Rir(Transform):
    folder: str = "echothief"
    """Or `synthetic`, or the path of any folder of responses."""
    responses: dict[str, str] = {}
    """Each file's name and hash. The plan fills it in, and puts the files in the store."""

    def draw(self, rng: np.random.Generator) -> Draw:
        return {"response": sorted(self.responses)[rng.integers(len(self.responses))]}

    def apply(self, signal: Signal, draw: Draw) -> Samples:
        import scipy.fft

        dry, file = signal.samples, response_folder() / self.responses[str(draw["response"])]
        response = _response(file, signal.sample_rate)[: len(dry)]
        size = scipy.fft.next_fast_len(len(dry) + len(response), real=True)
        spectrum = scipy.fft.rfft(dry, size) * scipy.fft.rfft(response, size)
        wet: Samples = scipy.fft.irfft(spectrum, size)[: len(dry)]
        # Loudness is a cue to emotion, which scaling to a fixed peak would erase.
        return wet * np.float32(rms(dry) / (rms(wet) or 1))


@lru_cache(maxsize=256)
def _response(file: Path, sample_rate: int) -> Samples:
    if file_digest(file) != file.name:
        file.unlink()
        raise EmodscError(f"{file} was damaged. Run `dvc repro` again to restore it.")
    response = resample(*read_audio(file), sample_rate)
    # Silence before the direct sound would push the end of the speech out of the clip.
    onset = int(np.argmax(np.abs(response) >= _ONSET * np.abs(response).max()))
    start = max(onset - sample_rate // 1000, 0)
    return response[start : start + MAX_RESPONSE_S * sample_rate].copy()
