"""Chroma with an estimated tuning, as `librosa.feature.chroma_stft` computes it."""

from functools import cache

import numpy as np
from numba import njit

from emodsc.audio.types import Floats

_SLOTS = 100
_TUNINGS = np.linspace(-0.5, 0.5, _SLOTS + 1)
_LOWEST_HZ, _HIGHEST_HZ = 150, 4000


def mean_chroma(magnitude: Floats, sample_rate: int) -> Floats:
    """Return the time average of 12 pitch classes, each frame scaled to peak 1. Silence gives 0."""
    n_fft = 2 * (magnitude.shape[1] - 1)
    bank = _bank(sample_rate, n_fft, estimate_tuning(magnitude, sample_rate))
    chroma = (magnitude @ bank).T.astype(np.float64, order="C")
    tops = chroma.max(axis=0)
    chroma /= np.where(tops > 1.2e-38, tops, 1)
    return np.asarray(chroma.sum(axis=1) / len(tops), np.float32)


def estimate_tuning(magnitude: Floats, sample_rate: int) -> float:
    """Return the commonest offset of the stronger spectral peaks from A440, in semitones."""
    bin_hz = sample_rate / (2 * (magnitude.shape[1] - 1))
    first = int(np.ceil(_LOWEST_HZ / bin_hz))
    stop = int(np.ceil(min(_HIGHEST_HZ, sample_rate / 2) / bin_hz))
    pitches, heights = _peaks(magnitude, magnitude.max(axis=1), first, stop, bin_hz)
    if not len(pitches):
        return 0.0
    middle = len(heights) // 2
    strong = pitches[heights >= np.partition(heights, middle)[middle]]
    semitones = 12 * np.log2(strong / np.float32(27.5))
    slots = (semitones.astype(np.float64) + 0.5) * _SLOTS
    return float(_TUNINGS[np.bincount(slots.astype(int) % _SLOTS).argmax()])


@cache
def _bank(sample_rate: int, n_fft: int, tuning: float) -> Floats:
    """Return (bins, 12): each bin shared among the pitch classes near it, from C up."""
    hz = np.arange(1, n_fft // 2 + 2) * sample_rate / n_fft
    above_a0 = 12 * np.log2(hz / 27.5) - tuning
    # The constant bin counts as an octave and a half under the first.
    above_a0 = np.append(above_a0[0] - 18, above_a0)[:, None]
    width, pitch = np.maximum(np.diff(above_a0, axis=0), 1), above_a0[:-1]
    distance = (pitch - np.arange(3, 15) + 6) % 12 - 6
    shares = np.exp(-2 * (distance / width) ** 2)
    # Pitches count most near A5, with a deviation of two octaves.
    emphasis = np.exp(-0.5 * ((pitch - 60) / 24) ** 2)
    return np.asarray(shares * emphasis / np.linalg.norm(shares, axis=1)[:, None], np.float32)


@njit(cache=True, error_model="numpy")
def _peaks(
    magnitude: Floats, tops: Floats, first: int, stop: int, bin_hz: float
) -> tuple[Floats, Floats]:
    """Return the frequency and height of the parabola through each peak."""
    pitches = np.empty(len(magnitude) * ((stop - first) // 2 + 1), np.float32)
    heights = np.empty_like(pitches)
    is_peak, bins = np.empty(stop - first, np.uint8), np.empty(stop - first + 1, np.uint32)
    count = 0
    for t in range(len(magnitude)):
        frame, floor = magnitude[t, first - 1 : stop + 1], np.float32(0.1) * tops[t]
        # Peaks fall unpredictably, so they are marked and gathered without branches.
        for k in range(len(is_peak)):
            here = frame[k + 1]
            is_peak[k] = (here > floor) & (here > frame[k]) & (here >= frame[k + 2])
        found = np.uint64(0)
        for k in range(len(is_peak)):
            bins[found] = k
            found += is_peak[k]
        for k in bins[:found]:
            below, here, above = frame[k], frame[k + 1], frame[k + 2]
            curve, slope = (above + below) - 2.0 * here, (above - below) / np.float32(2)
            shift = np.float32(-slope / curve if abs(slope) < abs(curve) else 0.0)
            pitches[count] = (first + k + np.float64(shift)) * bin_hz
            heights[count] = here + np.float32(0.5) * slope * shift
            count += 1
    return pitches[:count], heights[:count]
