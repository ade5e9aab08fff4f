"""One clip's feature, for use from Python."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from emodsc.audio.decode import MAX_RATE_HZ, MIN_RATE_HZ
from emodsc.audio.read import to_mono
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats, Samples
from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.core.settings import explained
from emodsc.features.base import Feature
from emodsc.features.registry import FEATURES

_MAX_CHANNELS = 8


def extract(samples: ArrayLike, sample_rate: int, feature: str | Mapping[str, Any]) -> Floats:
    """Return a feature of the whole, untrimmed clip.

    `samples` is mono, or has up to eight channels on either axis. Integer PCM is scaled to ±1.
    `feature` is a name, or settings as in params.yaml: `{"feature": "mel", "bands": 80}`.
    """
    chosen = _named(feature) if isinstance(feature, str) else _create(feature)
    mono = resample(as_mono(samples, sample_rate), sample_rate, chosen.sample_rate)
    return chosen.compute(Signal(mono, chosen.sample_rate))


@cache
def _named(name: str) -> Feature:
    return _create({"feature": name})


def _create(settings: Mapping[str, Any]) -> Feature:
    with explained("extract"):
        return FEATURES.create(settings).pinned(UserFiles().user_file)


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
