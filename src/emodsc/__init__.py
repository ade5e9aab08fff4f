"""Speech emotion recognition, from corpus files to scores on unseen speakers."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emodsc.api.cross_validate import cross_validate
    from emodsc.api.estimators import EmotionClassifier, EmotionRegressor, FeatureExtractor
    from emodsc.api.extract import extract
    from emodsc.audio.clips import Clip
    from emodsc.core.errors import EmodscError
    from emodsc.corpora.known import parse_clip
    from emodsc.inference.model import load_model
    from emodsc.inference.prediction import summarise
    from emodsc.pipeline.load import load_features

# Each library reads its variable once, as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = [
    "Clip",
    "EmodscError",
    "EmotionClassifier",
    "EmotionRegressor",
    "FeatureExtractor",
    "cross_validate",
    "extract",
    "load_features",
    "load_model",
    "parse_clip",
    "summarise",
]

# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Clip": "audio.clips",
    "EmodscError": "core.errors",
    "EmotionClassifier": "api.estimators",
    "EmotionRegressor": "api.estimators",
    "FeatureExtractor": "api.estimators",
    "cross_validate": "api.cross_validate",
    "extract": "api.extract",
    "load_features": "pipeline.load",
    "load_model": "inference.model",
    "parse_clip": "corpora.known",
    "summarise": "inference.prediction",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("emodsc")
    if name not in _HOMES:
        raise AttributeError(f"module 'emodsc' has no attribute {name!r}")
    return getattr(import_module(f"emodsc.{_HOMES[name]}"), name)
