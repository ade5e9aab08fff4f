"""Audio that is handed over as an array."""

import numpy as np
from numpy.typing import ArrayLike

from emodsc.audio.decode import MAX_RATE_HZ, MIN_RATE_HZ
from emodsc.audio.read import to_mono
from emodsc.audio.types import Samples
from emodsc.core.errors import EmodscError

_MAX_CHANNELS = 8


def as_mono(samples: ArrayLike, sample_rate: int) -> Samples:
    if not MIN_RATE_HZ <= sample_rate <= MAX_RATE_HZ:
        raise EmodscError(f"sample_rate is {sample_rate}. Give {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz.")
    given = np.asarray(samples)
    if given.dtype.name in ("int8", "uint8", "int16", "int32"):
        limits = np.iinfo(given.dtype)
        given = (given - float(limits.min)) / 2 ** (limits.bits - 1) - 1
    elif given.dtype.kind != "f":
        raise EmodscError(f"samples are {given.dtype}. Give floats, or PCM of up to 32 bits.")
    if given.ndim == 2 and given.shape[0] < given.shape[1]:
        given = given.T
    if not given.size or not (
        given.ndim == 1 or (given.ndim == 2 and given.shape[1] <= _MAX_CHANNELS)
    ):
        raise EmodscError(f"samples have shape {given.shape}. Give one clip that is not empty.")
    if not np.isfinite(given).all():
        raise EmodscError("samples hold NaN or infinite values.")
    return np.ascontiguousarray(to_mono(given.astype(np.float32, copy=False)))
