"""White Gaussian noise at a drawn signal-to-noise ratio."""

import numpy as np
from pydantic import Field, model_validator

from emodsc.audio.level import rms
from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.augment.base import Draw, Transform
from emodsc.core.settings import require_order


class Awgn(Transform):
    min_snr_db: float = Field(15, ge=-40, le=120)
    max_snr_db: float = Field(30, ge=-40, le=120)

    @model_validator(mode="after")
    def _check(self) -> "Awgn":
        return require_order(self, "min_snr_db", "max_snr_db")

    def draw(self, rng: np.random.Generator) -> Draw:
        snr_db = rng.uniform(self.min_snr_db, self.max_snr_db)
        return {"snr_db": snr_db, "seed": int(rng.integers(2**53))}

    def apply(self, signal: Signal, draw: Draw) -> Samples:
        rng = np.random.default_rng(int(draw["seed"]))
        noisy = rng.standard_normal(len(signal.samples), np.float32)
        noisy *= rms(signal.samples) / rms(noisy) * 10 ** (-float(draw["snr_db"]) / 20)
        noisy += signal.samples
        return noisy
