"""Resampling, with the same result as `librosa.resample`."""

import math

import numpy as np
import soxr

from emodsc.audio.types import Samples


def resample(samples: Samples, from_hz: float, to_hz: float) -> Samples:
    if from_hz == to_hz:
        return samples
    length = math.ceil(len(samples) * (to_hz / from_hz))
    return fix_length(soxr.resample(samples, from_hz, to_hz, quality="HQ"), length)


def fix_length(samples: Samples, length: int) -> Samples:
    """Cut the end, or pad it with zeros."""
    if len(samples) >= length:
        return samples[:length]
    return np.concatenate([samples, np.zeros(length - len(samples), np.float32)])
