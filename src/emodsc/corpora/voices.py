"""Generates the synthetic corpus: vowels whose pitch, pace and loudness follow an emotion."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emodsc.audio.write import write_audio
from emodsc.core.hashing import rank
from emodsc.corpora.synthetic import SPEAKERS, TAKES

SAMPLE_RATE = 16_000
_FORMANTS_HZ = np.array([(730, 1090, 2440), (530, 1840, 2480), (390, 1990, 2550), (570, 840, 2410)])


class _Manner(NamedTuple):
    pitch_ratio: float
    glide_octaves: float
    syllables_per_s: float
    level_db: float
    brightness: float
    breath: float


_MANNERS = {
    "anger": _Manner(1.25, -0.2, 5.5, -12, 1.0, 0.02),
    "disgust": _Manner(0.80, -0.4, 3.0, -22, 0.8, 0.10),
    "fear": _Manner(1.75, 0.0, 6.5, -28, 0.4, 0.25),
    "happiness": _Manner(1.45, 0.2, 5.0, -17, 0.6, 0.01),
    "neutral": _Manner(1.00, -0.1, 4.0, -26, 0.3, 0.01),
    "sadness": _Manner(0.85, -0.2, 2.5, -35, 0.0, 0.06),
    "surprise": _Manner(1.60, 0.8, 3.5, -19, 0.2, 0.03),
}


def generate(folder: Path, *, speakers: int = SPEAKERS, takes: int = TAKES) -> None:
    """Write the corpus into `folder`, the same each time."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(speakers):
        speaker = f"{'fm'[number % 2]}{number // 2 + 1}"
        pitch_hz = (200, 120)[number % 2] * np.random.default_rng(rank(speaker)).uniform(0.9, 1.1)
        for emotion, manner in _MANNERS.items():
            for take in range(1, takes + 1):
                name = f"synthetic_{speaker}_{emotion}_{take}.wav"
                samples = _utter(manner, pitch_hz, np.random.default_rng(rank(name)))
                write_audio(folder / name, samples, SAMPLE_RATE)


def _utter(manner: _Manner, pitch_hz: float, rng: np.random.Generator) -> NDArray[np.float64]:
    syllables = 5
    length = round(SAMPLE_RATE / (manner.syllables_per_s * rng.uniform(0.9, 1.1)))
    glide = 2 ** (manner.glide_octaves * np.linspace(-0.5, 0.5, syllables * length))
    pitch = pitch_hz * manner.pitch_ratio * rng.uniform(0.95, 1.05) * glide
    phase = 2 * np.pi * np.cumsum(pitch) / SAMPLE_RATE
    harmonics = np.arange(1, 0.45 * SAMPLE_RATE // pitch.max())
    vowels = rng.choice(_FORMANTS_HZ, syllables)
    distance = harmonics[:, None, None] * pitch.mean() - vowels
    gains = (0.1 + (1 / (1 + (distance / 120) ** 2)).sum(axis=2)).repeat(length, axis=1)
    gains *= harmonics[:, None] ** (manner.brightness - 1.5)
    voice = (gains * np.sin(harmonics[:, None] * phase)).sum(axis=0)
    voice = voice / voice.std() + manner.breath * rng.standard_normal(len(voice))
    voice *= np.tile(np.hanning(length) ** 0.5, syllables)
    voice *= 10 ** ((manner.level_db - 6 + rng.uniform(-2, 2)) / 20)
    clip = np.pad(voice, SAMPLE_RATE // 5)
    clip += 5e-5 * rng.standard_normal(len(clip))
    return np.asarray(clip.clip(-1, 1))
