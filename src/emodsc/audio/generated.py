"""One second of something like speech, at 16 kHz."""

import numpy as np

from emodsc.audio.types import Samples

RATE = 16_000


def syllables() -> Samples:
    """Three rising syllables over a faint hiss. Saved models depend on it: never change it."""
    steps = np.arange(RATE, dtype=np.int64)
    time, hiss = steps / RATE, steps**3 % 65_521 / 65_521 - 0.5
    phase = 2 * np.pi * (140 * time + 30 * time**2)
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 30))
    syllables = np.sin(4 * np.pi * (time - 0.125)) ** 2 * (abs(time - 0.5) < 0.375)
    return np.asarray(0.1 * syllables * (voice + hiss / 4) + 0.002 * hiss, np.float32)
