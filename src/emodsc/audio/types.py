"""Array types."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
"""Mono audio, shape (samples,), full scale at 1."""
Floats = NDArray[np.float32]
Spectrum = NDArray[np.complex64]
"""An STFT, shape (frames, bins)."""
