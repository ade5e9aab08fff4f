"""Frame statistics of the waveform. Frames overlap, so each hop is summed once and reused.

`n_fft` must be an even multiple of `hop`.
"""

import numpy as np
from numba import njit

from emodsc.audio.types import Samples

_ZERO = np.float32(-1e-10)  # librosa counts anything above this as not negative.


@njit(cache=True, fastmath=True)
def mean_rms(samples: Samples, n_fft: int, hop: int) -> float:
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
