"""The EmoDSc paper's Gaussian noise, scaled to the clip's highest sample."""

import numpy as np
from pydantic import Field

from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.augment.base import Draw, Transform


class Noise(Transform):
    max_amount: float = Field(0.04, gt=0, le=10)

    def draw(self, rng: np.random.Generator) -> Draw:
        return {"amount": rng.uniform(0, self.max_amount), "seed": int(rng.integers(2**53))}

    def apply(self, signal: Signal, draw: Draw) -> Samples:
        rng = np.random.default_rng(int(draw["seed"]))
        noisy = rng.standard_normal(len(signal.samples), np.float32)
        # The signed maximum, not the peak, as in the authors' code.
        noisy *= float(draw["amount"]) * signal.samples.max()
        noisy += signal.samples
        return noisy
