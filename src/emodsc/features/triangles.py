"""Triangular filters."""

import numpy as np
from numpy.typing import NDArray


def triangles(corners_hz: NDArray[np.float64], sample_rate: int, n_fft: int) -> NDArray[np.float64]:
    """Return (bands, bins) with peaks of 1. Each band rises and falls over three corners."""
    hz, bands = np.fft.rfftfreq(n_fft, 1 / sample_rate), range(len(corners_hz) - 2)
    return np.stack([np.interp(hz, corners_hz[band : band + 3], [0, 1, 0]) for band in bands])
