"""Soft clipping that keeps the loudness."""

import numpy as np
from pydantic import Field, model_validator

from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.augment.base import Draw, Transform
from emodsc.core.settings import require_order


class Tanh(Transform):
    min_amount: float = Field(0.01, ge=0, le=1)
    max_amount: float = Field(0.5, ge=0, le=1)

    @model_validator(mode="after")
    def _check(self) -> "Tanh":
        return require_order(self, "min_amount", "max_amount")

    def draw(self, rng: np.random.Generator) -> Draw:
        return {"amount": rng.uniform(self.min_amount, self.max_amount)}

    def apply(self, signal: Signal, draw: Draw) -> Samples:
        from audiomentations import TanhDistortion

        # Given our draw, since its own comes from the global generator.
        distortion = TanhDistortion()
        distortion.parameters["distortion_amount"] = draw["amount"]
        return np.asarray(distortion.apply(signal.samples, signal.sample_rate), np.float32)
