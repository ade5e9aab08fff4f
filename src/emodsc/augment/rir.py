"""Reverberation by a room's impulse response, at the clip's own length and loudness."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from emodsc.audio.level import rms
from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.audio.write import write_audio
from emodsc.augment.base import Draw, Transform
from emodsc.augment.sounds import pin, read_pinned
from emodsc.core.files import naming_a_full_disk
from emodsc.core.folders import UserFiles
from emodsc.corpora.download.source import ECHOTHIEF, Collection

MAX_RESPONSE_S = 10
_ONSET = 0.1
_SYNTHETIC_RATE = 16_000


class Rir(Transform):
    folder: str = "echothief"
    """Or `synthetic`, or the path of any folder of responses."""
    responses: dict[str, str] = {}
    """Each file's name and hash, which `pinned` fills in."""

    def downloads(self) -> tuple[Collection, ...]:
        return (ECHOTHIEF,) if self.folder == ECHOTHIEF.name else ()

    def pinned(self, user: UserFiles) -> Self:
        if self.folder == "synthetic":
            with tempfile.TemporaryDirectory() as temporary, naming_a_full_disk(Path(temporary)):
                _generate(Path(temporary))
                responses = pin(user, temporary)
        else:
            responses = pin(user, ECHOTHIEF if self.downloads() else self.folder)
        return self.model_copy(update={"responses": responses})

    def draw(self, rng: np.random.Generator) -> Draw:
        return {"response": sorted(self.responses)[rng.integers(len(self.responses))]}

    def apply(self, signal: Signal, draw: Draw) -> Samples:
        import scipy.fft

        dry, drawn = signal.samples, self.responses[str(draw["response"])]
        response = _response(drawn, signal.sample_rate)[: len(dry)]
        size = scipy.fft.next_fast_len(len(dry) + len(response), real=True)
        spectrum = scipy.fft.rfft(dry, size) * scipy.fft.rfft(response, size)
        wet: Samples = scipy.fft.irfft(spectrum, size)[: len(dry)]
        # Loudness is a cue to emotion, which scaling to a fixed peak would erase.
        return wet * np.float32(rms(dry) / (rms(wet) or 1))


@lru_cache(maxsize=256)
def _response(content_hash: str, sample_rate: int) -> Samples:
    response = read_pinned(content_hash, sample_rate)
    # Silence before the direct sound would push the end of the speech out of the clip.
    onset = int(np.argmax(np.abs(response) >= _ONSET * np.abs(response).max()))
    start = max(onset - sample_rate // 1000, 0)
    return response[start : start + MAX_RESPONSE_S * sample_rate].copy()


def _generate(folder: Path) -> None:
    """A direct sound, then noise that dies away by 60 dB."""
    for milliseconds in (150, 300, 600):
        decay = np.logspace(0, -3, milliseconds * _SYNTHETIC_RATE // 1000)
        response = 0.05 * decay * np.random.default_rng(milliseconds).standard_normal(len(decay))
        response[0] = 0.9
        write_audio(folder / f"synthetic_{milliseconds}ms.wav", response, _SYNTHETIC_RATE)
