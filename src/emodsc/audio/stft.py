"""The short-time Fourier transform and its inverse, in single precision, a frame to a row."""

from functools import cache

import numpy as np
import scipy.fft
from numba import njit

from emodsc.audio.types import Floats, Samples, Spectrum


@cache
def _window(n_fft: int, name: str, length: int | None) -> Floats:
    """Periodic, and centred among zeros if it is shorter than the frame."""
    length = length or n_fft
    values = {"hann": np.hanning, "hamming": np.hamming}[name](length + 1)[:-1]
    before = (n_fft - length) // 2
    return np.pad(values, (before, n_fft - length - before)).astype(np.float32)


def stft(samples: Samples, n_fft: int, hop: int, window: str, length: int | None) -> Spectrum:
    frames = _frames(samples, _window(n_fft, window, length), hop)
    spectrum: Spectrum = scipy.fft.rfft(frames, overwrite_x=True)
    return spectrum


def istft(spectrum: Spectrum, n_fft: int, hop: int, *, length: int) -> Samples:
    """Invert an STFT whose Hann window fills the frame."""
    return _overlap_add(scipy.fft.irfft(spectrum, n_fft), _window(n_fft, "hann", None), hop, length)


def magnitude(spectrum: Spectrum) -> Floats:
    return _moduli(spectrum.view(np.float32).ravel()).reshape(spectrum.shape)


@njit(cache=True, fastmath=True)
def _moduli(pairs: Floats) -> Floats:
    moduli = np.empty(len(pairs) // 2, np.float32)
    for i in range(len(moduli)):
        moduli[i] = np.sqrt(pairs[2 * i] ** 2 + pairs[2 * i + 1] ** 2)
    return moduli


@njit(cache=True, fastmath=True)
def _frames(samples: Samples, window: Floats, hop: int) -> Floats:
    size = len(window)
    frames = np.empty((1 + len(samples) // hop, size), np.float32)
    for t in range(len(frames)):
        start = t * hop - size // 2
        first, last = max(-start, 0), min(len(samples) - start, size)
        frames[t, :first] = 0
        frames[t, last:] = 0
        # Slices that start at zero let the compiler vectorise the loop.
        source, weights = samples[start + first : start + last], window[first:last]
        target = frames[t, first:last]
        for i in range(len(target)):
            target[i] = source[i] * weights[i]
    return frames


@njit(cache=True, fastmath=True, error_model="numpy")
def _overlap_add(frames: Floats, window: Floats, hop: int, length: int) -> Samples:
    size = len(window)
    total = np.zeros(length + 2 * size, np.float32)
    weight = np.zeros_like(total)
    for t in range(min(len(frames), (length + size - 1) // hop + 1)):
        frame, sums, weights = frames[t], total[t * hop :], weight[t * hop :]
        for i in range(size):
            sums[i] += frame[i] * window[i]
            weights[i] += window[i] * window[i]
    for i in range(len(total)):
        total[i] /= weight[i] if weight[i] > 1e-37 else np.float32(1)
    return total[size // 2 : size // 2 + length]
