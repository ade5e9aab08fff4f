"""Audio that is handed over as an array."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from emodsc.audio.decode import MAX_RATE_HZ, MIN_RATE_HZ
from emodsc.audio.read import to_mono
from emodsc.audio.types import Floats, Samples
from emodsc.core.errors import EmodscError

_MAX_CHANNELS = 8


def with_rate(given: Any, sample_rate: int | None) -> tuple[Samples, int]:
    """Take samples at `sample_rate`, (samples, rate), or a mapping as Hugging Face's."""
    if isinstance(given, Mapping):
        if not {"array", "sampling_rate"} <= given.keys():
            raise EmodscError(f"A clip has the keys {[*given]}. Give `array` and `sampling_rate`.")
        given, sample_rate = given["array"], given["sampling_rate"]
    elif isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Integral):
        given, sample_rate = given[0], int(given[1])
    if given is None or np.isscalar(given):
        raise EmodscError(f"A clip is {given!r}. Give samples, or a path where files are taken.")
    if sample_rate is None:
        raise EmodscError("An array has no rate. Give (samples, rate), or set `sample_rate`.")
    return as_mono(given, sample_rate), int(sample_rate)


def as_mono(samples: ArrayLike, sample_rate: int) -> Samples:
    given = as_block(samples, sample_rate)
    if not given.size:
        raise EmodscError(f"samples have shape {np.shape(samples)}. Give a clip that is not empty.")
    return np.ascontiguousarray(to_mono(given))


def as_block(samples: ArrayLike, sample_rate: int) -> Floats:
    """Return floats of shape (samples, channels), from either order or from one dimension."""
    if not MIN_RATE_HZ <= sample_rate <= MAX_RATE_HZ:
        raise EmodscError(f"sample_rate is {sample_rate}. Give {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz.")
    given = np.asarray(samples)
    if given.dtype.name in ("int8", "uint8", "int16", "int32"):
        limits = np.iinfo(given.dtype)
        given = (given - float(limits.min)) / 2 ** (limits.bits - 1) - 1
    elif given.dtype.kind != "f":
        raise EmodscError(f"samples are {given.dtype}. Give floats, or PCM of up to 32 bits.")
    if given.ndim == 2 and given.shape[0] <= _MAX_CHANNELS < given.shape[1]:
        given = given.T
    if not (given.ndim == 1 or (given.ndim == 2 and given.shape[1] <= _MAX_CHANNELS)):
        raise EmodscError(f"samples have shape {given.shape}. Give one clip that is not empty.")
    if not np.isfinite(given).all():
        raise EmodscError("samples hold NaN or infinite values.")
    return (given if given.ndim == 2 else given[:, None]).astype(np.float32, copy=False)
