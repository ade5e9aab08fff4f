"""Recognising one take after re-encoding, resampling or a change of gain."""

from functools import cache

import numpy as np
import scipy.fft

from emodsc.audio.resample import resample
from emodsc.audio.types import Floats, Samples

RATE = 8000
_FRAME, _HOP = 256, 96
_BANDS = _MOMENTS = 16
_LAGS_PER_SAMPLE = 8
_FLOOR = 1e-4
_REACH = np.linspace(-2, 2, _MOMENTS + 1)
SIZE = _BANDS * _MOMENTS


@cache
def _filters() -> tuple[Floats, Floats]:
    """A window, and bands from 150 to 3,300 Hz, which a telephone line or a codec keeps."""
    edges = np.linspace(150**0.5, 3300**0.5, _BANDS + 1) ** 2
    bands = np.digitize(np.fft.rfftfreq(_FRAME, 1 / RATE), edges)[:, None] - 1 == range(_BANDS)
    return np.hanning(_FRAME).astype(np.float32), bands.astype(np.float32)


def fingerprint(samples: Samples, sample_rate: int) -> bytes:
    """Return a coarse spectrogram as `SIZE` signed bytes.

    Its time axis is set by the centre and spread of the energy, so added silence moves nothing.
    """
    window, bands = _filters()
    padded = np.pad(_narrow(samples, sample_rate), _FRAME)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FRAME)[::_HOP]
    power = np.abs(scipy.fft.rfft(frames * window)) ** 2 @ bands + np.float32(1e-20)
    energy, times = power.sum(axis=1, dtype=np.float64), np.arange(len(power))
    centre = times @ energy / energy.sum()
    spread = np.sqrt((times - centre) ** 2 @ energy / energy.sum()) + 1
    edges = np.clip(centre + spread * _REACH, 0, len(power) - 1)
    totals = np.cumsum(power, axis=0, dtype=np.float64)
    before, part = np.minimum(edges.astype(int), len(power) - 2), edges[:, None]
    at_edges = totals[before] + (part - before[:, None]) * power[before + 1]
    cells = np.diff(at_edges, axis=0)
    level = np.log(cells + _FLOOR * cells.max())
    # What is left without each band's and each moment's mean is particular to this take.
    level -= level.mean(axis=0)
    level -= level.mean(axis=1, keepdims=True)
    return bytes(np.round(level * 127 / (np.abs(level).max() + 1e-9)).astype(np.int8).tobytes())


def likeness(one: tuple[Samples, int], other: tuple[Samples, int]) -> float:
    """Return the waveforms' correlation at the best lag: near 1 only for copies of one take."""
    first, second = _narrow(*one), _narrow(*other)
    size = scipy.fft.next_fast_len(len(first) + len(second), real=True)
    # Lifting the treble keeps one strong, steady harmonic from deciding alone.
    hz = np.fft.rfftfreq(size, 1 / RATE)
    weights = np.sqrt(hz) * ((hz > 150) & (hz < 3300))
    a, b = (scipy.fft.rfft(each, size) * weights for each in (first, second))
    # Finer than a sample, since a codec's delay is no whole number of them at this rate.
    lags = size * _LAGS_PER_SAMPLE
    peak = np.abs(scipy.fft.irfft(a * b.conj(), lags)).max() * lags / 2
    return float(peak / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-30))


def _narrow(samples: Samples, sample_rate: int) -> Samples:
    return resample(samples, sample_rate, RATE)
