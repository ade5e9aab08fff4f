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


def narrowed(samples: Samples, from_hz: int, to_hz: int) -> Samples:
    """Resample downward, keeping the band whole up to its new edge, where `resample` rolls off."""
    import scipy.fft

    length = max(round(len(samples) * to_hz / from_hz), 1)
    return np.asarray(scipy.fft.irfft(scipy.fft.rfft(samples), length) * (length / len(samples)))
