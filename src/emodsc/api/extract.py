"""One clip's feature, for use from Python."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from numpy.typing import ArrayLike

from emodsc.audio.arrays import as_mono
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.core.folders import UserFiles
from emodsc.core.settings import explained
from emodsc.features.base import Feature
from emodsc.features.registry import FEATURES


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
