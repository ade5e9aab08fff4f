"""Triangular filters, Slaney's mel bands and their cepstrum."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from emodsc.audio.types import Floats


def mel_power(magnitude: Floats, sample_rate: int, *, bands: int) -> Floats:
    """Return the power in each band, shape (frames, bands)."""
    from emodsc.features.kernels import band_powers

    return band_powers(magnitude, *_bank(sample_rate, 2 * (magnitude.shape[1] - 1), bands))


def mean_mfcc(mel: Floats, *, coefficients: int) -> Floats:
    """Return the time average of the MFCCs of `mel_power`'s result, over a range of 80 dB."""
    from emodsc.features.kernels import floored_log

    logs = floored_log(mel, mel.shape[1], max(1e-10, float(mel.max()) * 1e-8))
    # The DCT is linear, so one transform of the average replaces one for each frame.
    mean: Floats = _dct(mel.shape[1])[:coefficients] @ logs.sum(axis=0, dtype=np.float64)
    return mean * (10 / math.log(10) / len(mel))


@cache
def _dct(size: int) -> NDArray[np.float64]:
    import scipy.fft

    matrix: NDArray[np.float64] = scipy.fft.dct(np.eye(size), axis=0, norm="ortho")
    return matrix


def band_corners(sample_rate: int, bands: int) -> NDArray[np.float64]:
    # Slaney's scale has 15 even steps to 1 kHz, then 27 steps to each factor of 6.4.
    top = 15 + 27 * np.log(sample_rate / 2000) / np.log(6.4)
    mels = np.linspace(0, top, bands + 2)
    return 1000 * np.where(mels < 15, mels / 15, 6.4 ** ((mels - 15) / 27))


def mel_bank(sample_rate: int, n_fft: int, bands: int) -> Floats:
    """Return filters of equal area, shape (bands, bins)."""
    # Equal to librosa's, whose import alone takes as long as a thousand clips.
    corners = band_corners(sample_rate, bands)
    half_widths = (corners[2:] - corners[:-2])[:, None] / 2
    return (triangles(corners, sample_rate, n_fft) / half_widths).astype(np.float32)


@cache
def _bank(sample_rate: int, n_fft: int, bands: int) -> tuple[Floats, NDArray[np.uint64]]:
    """Return the filters, and the range of bins outside which each is zero."""
    weights = mel_bank(sample_rate, n_fft, bands)
    used = weights > 0
    spans = np.stack([used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)], axis=1)
    return weights, spans.astype(np.uint64)


def triangles(corners_hz: NDArray[np.float64], sample_rate: int, n_fft: int) -> NDArray[np.float64]:
    """Return (bands, bins) with peaks of 1. Each band rises and falls over three corners."""
    hz, bands = np.fft.rfftfreq(n_fft, 1 / sample_rate), range(len(corners_hz) - 2)
    return np.stack([np.interp(hz, corners_hz[band : band + 3], [0, 1, 0]) for band in bands])
