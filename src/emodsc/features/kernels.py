"""The compiled loops of the features. Import it where it is used, as numba is slow to load.

docs/speed.md gives what each gains over plain numpy.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from emodsc.audio.types import Floats, Samples

_ROOT_HALF_BITS = np.float32(0.5**0.5).view(np.int32)
_LN2, _ONE, _TWO = np.float32(np.log(2)), np.float32(1), np.float32(2)
_THIRD, _FIFTH, _SEVENTH = np.float32(1 / 3), np.float32(1 / 5), np.float32(1 / 7)
_ZERO = np.float32(-1e-10)  # librosa counts anything above this as not negative.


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


@njit(cache=True, fastmath=True)
def mean_rms(samples: Samples, n_fft: int, hop: int) -> float:
    """Frames overlap, so each hop is summed once. `n_fft` must be an even multiple of `hop`."""
    frames, reach = 1 + len(samples) // hop, n_fft // hop // 2
    energy = np.zeros(frames)
    for t in range(frames):
        block, block_energy = samples[t * hop : (t + 1) * hop], np.float32(0)
        for i in range(len(block)):
            block_energy += block[i] * block[i]
        energy[t] = block_energy
    total = 0.0
    for t in range(frames):
        total += np.sqrt(energy[max(t - reach, 0) : t + reach].sum() / n_fft)
    return total / frames


@njit(cache=True)
def mean_zero_crossing_rate(samples: Samples, n_fft: int, hop: int) -> float:
    """Counted hop by hop, on the same condition as `mean_rms`."""
    frames, reach = 1 + len(samples) // hop, n_fft // hop // 2
    total = 0
    for t in range(frames):
        block, inside = samples[t * hop : (t + 1) * hop], 0
        for i in range(len(block) - 1):
            inside += (block[i] < _ZERO) != (block[i + 1] < _ZERO)
        holders = min(t + reach, frames - 1) - max(t - reach + 1, 0) + 1
        total += inside * holders
        if t and len(block) and (samples[t * hop - 1] < _ZERO) != (block[0] < _ZERO):
            # The frame that starts at this sample does not see the crossing into it.
            total += holders - (t + reach < frames)
    return total / (frames * n_fft)


@njit(cache=True, fastmath=True)
def band_powers(magnitude: Floats, weights: Floats, spans: NDArray[np.uint64]) -> Floats:
    """Return `magnitude ** 2 @ weights.T`, visiting only each band's span of bins."""
    mel = np.empty((len(magnitude), len(weights)), np.float32)
    for t in range(len(magnitude)):
        for band in range(len(weights)):
            total = np.float32(0)
            for k in range(spans[band, 0], spans[band, 1]):
                total += weights[band, k] * magnitude[t, k] * magnitude[t, k]
            mel[t, band] = total
    return mel
