"""One clip's feature, for use from Python."""

from collections.abc import Mapping
from functools import cache
from numbers import Real
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from emodsc.audio.arrays import as_mono
from emodsc.audio.decode import Location, UnusableAudio
from emodsc.audio.read import read_audio
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.core.settings import explained, listed
from emodsc.features.base import Feature
from emodsc.features.registry import FEATURES


def extract(
    samples: ArrayLike | Location,
    sample_rate: Any = None,
    feature: str | Mapping[str, Any] | None = None,
    *,
    trim: bool | str | Mapping[str, Any] = False,
) -> Floats:
    """Return one clip's feature, as `extract(path, feature)` or `extract(samples, rate, feature)`.

    `samples` is mono, or has up to eight channels on either axis. Integer PCM is scaled to ±1.
    `feature` is a name, or settings as in params.yaml: `{"feature": "mel", "bands": 80}`.
    With `trim=True` the silence is cut as training does by default.
    """
    if isinstance(samples, str | PathLike) and not isinstance(sample_rate, Real):
        feature, location = feature or sample_rate, samples
        try:
            samples, sample_rate = read_audio(location)
        except UnusableAudio as reason:
            raise UnusableAudio(f"{location}: {reason}") from None
    if isinstance(samples, str | PathLike) or not (feature and isinstance(sample_rate, Real)):
        raise EmodscError("Give a path and a feature; or samples, their rate and a feature.")
    rate = int(float(sample_rate))
    chosen = _named(feature) if isinstance(feature, str) else as_features(feature)[0]
    mono = as_trim(trim).apply(as_mono(samples, rate), rate) if trim else as_mono(samples, rate)
    signal = Signal(resample(mono, rate, chosen.sample_rate), chosen.sample_rate)
    return chosen.compute_batch([signal], "cpu")[0]


@cache
def _named(name: str) -> Feature:
    return as_features(name)[0]


def as_features(given: Any) -> list[Feature]:
    """Take a name, settings as in params.yaml, or a list of either."""
    with explained("features"):
        settings = [
            each if isinstance(each, Mapping) else {"feature": each} for each in listed(given)
        ]
        return [FEATURES.create(each).pinned(UserFiles().user_file) for each in settings]


def as_trim(given: bool | str | Mapping[str, Any] | None) -> Trim:
    """True is as training does by default. A word is a mode."""
    with explained("trim"):
        mode: dict[Any, Any] = {True: "relative", False: "none", None: "none"}
        return Trim.model_validate(
            dict(given) if isinstance(given, Mapping) else {"mode": mode.get(given, given)}
        )
