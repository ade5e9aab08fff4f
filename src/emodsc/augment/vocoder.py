"""librosa's phase vocoder, with unit phasors in place of angles: it needs no trigonometry."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from emodsc.audio.signal import Framing, Signal
from emodsc.audio.stft import istft
from emodsc.audio.types import Floats, Samples

_FRAMING = Framing()
_ONE = np.float32(1)


def time_stretch(signal: Signal, *, rate: float) -> Samples:
    spectrum = signal.spectrum(_FRAMING)
    steps = np.arange(0, len(spectrum), rate, dtype=np.float64)
    pairs = _vocode(spectrum.view(np.float32), signal.magnitude(_FRAMING), steps)
    length = max(round(len(signal.samples) / rate), 1)
    return istft(pairs.view(np.complex64), _FRAMING.n_fft, _FRAMING.hop, length=length)


@njit(cache=True, fastmath=True, error_model="numpy")
def _polar(pairs: Floats, magnitude: Floats, t: int) -> tuple[Floats, Floats, Floats]:
    """Return frame `t` as lengths, cosines and sines. Silence, as past the end, has angle 0."""
    bins = magnitude.shape[1]
    cos, sin = np.ones(bins, np.float32), np.zeros(bins, np.float32)
    if t >= len(magnitude):
        return np.zeros(bins, np.float32), cos, sin
    frame, length = pairs[t], magnitude[t]
    for k in range(bins):
        audible = length[k] > np.float32(1e-18)
        scale = _ONE / length[k] if audible else np.float32(0)
        cos[k] = frame[2 * k] * scale + np.float32(not audible)
        sin[k] = frame[2 * k + 1] * scale
    return length, cos, sin


@njit(cache=True, fastmath=True)
def _vocode(pairs: Floats, magnitude: Floats, steps: NDArray[np.float64]) -> Floats:
    stretched = np.empty((len(steps), pairs.shape[1]), np.float32)
    length0, cos0, sin0 = _polar(pairs, magnitude, 0)
    length1, cos1, sin1 = _polar(pairs, magnitude, 1)
    real, imag, t = cos0.copy(), sin0.copy(), 0
    for step in range(len(steps)):
        while t < int(steps[step]):
            t += 1
            length0, cos0, sin0 = length1, cos1, sin1
            length1, cos1, sin1 = _polar(pairs, magnitude, t + 1)
        later, frame = np.float32(steps[step] - t), stretched[step]
        for k in range(len(real)):
            length = length0[k] + later * (length1[k] - length0[k])
            frame[2 * k], frame[2 * k + 1] = length * real[k], length * imag[k]
        for k in range(len(real)):
            cos = cos1[k] * cos0[k] + sin1[k] * sin0[k]
            sin = sin1[k] * cos0[k] - cos1[k] * sin0[k]
            x, y = real[k] * cos - imag[k] * sin, real[k] * sin + imag[k] * cos
            # One Newton step keeps rounding from changing the phasor's length over a long clip.
            unit = np.float32(1.5) - np.float32(0.5) * (x * x + y * y)
            real[k], imag[k] = x * unit, y * unit
    return stretched
