"""A floored logarithm in one pass, several times as fast as numpy's two and as exact."""

import numpy as np
from numba import njit

from emodsc.audio.types import Floats

_ROOT_HALF_BITS = np.float32(0.5**0.5).view(np.int32)
_LN2, _ONE, _TWO = np.float32(np.log(2)), np.float32(1), np.float32(2)
_THIRD, _FIFTH, _SEVENTH = np.float32(1 / 3), np.float32(1 / 5), np.float32(1 / 7)


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def floored_log(values: Floats, columns: int, floor: float) -> Floats:
    """Return log(max(values[:, :columns], floor)), for values that are not negative."""
    columns = min(columns, values.shape[1])
    logs = np.empty((len(values), columns), np.float32)
    # The bits of positive floats sort as the floats do.
    lowest = np.array([floor], np.float32).view(np.int32)[0]
    all_bits, mantissa_bits = values.view(np.int32), np.empty(columns, np.int32)
    mantissas = mantissa_bits.view(np.float32)
    for row in range(len(values)):
        bits, target = all_bits[row], logs[row]
        for k in range(columns):
            floored = max(bits[k], lowest)
            exponent = np.int32(floored - _ROOT_HALF_BITS) >> np.int32(23)
            mantissa_bits[k] = floored - (np.int32(exponent) << np.int32(23))
            target[k] = np.float32(np.int32(exponent)) * _LN2
        for k in range(columns):
            # The series of 2 artanh(s), which is short for a mantissa between √½ and √2.
            s = (mantissas[k] - _ONE) / (mantissas[k] + _ONE)
            square = s * s
            target[k] += (
                _TWO * s * (_ONE + square * (_THIRD + square * (_FIFTH + square * _SEVENTH)))
            )
    return logs
