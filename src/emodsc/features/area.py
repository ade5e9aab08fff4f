"""Resizing a picture by area."""

import numpy as np
from numba import njit

from emodsc.audio.types import Floats


@njit(cache=True, fastmath=True)
def area_resample(values: Floats, rows: int) -> Floats:
    """Return `rows` rows, each the mean of the part of `values` that it covers."""
    resized = np.zeros((rows, values.shape[1]), np.float32)
    height = len(values) / rows
    for row in range(rows):
        top, bottom, target = row * height, (row + 1) * height, resized[row]
        for old in range(int(top), min(int(np.ceil(bottom)), len(values))):
            share, source = np.float32((min(old + 1, bottom) - max(old, top)) / height), values[old]
            for column in range(len(target)):
                target[column] += share * source[column]
    return resized
