"""A drawn stretch of the user's recordings of noise, at a drawn signal-to-noise ratio."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from emodsc.audio.level import rms
from emodsc.audio.resample import fix_length, resample
from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.augment.base import Draw, Transform
from emodsc.augment.noises import StoredNoise, pin
from emodsc.core.folders import UserFiles
from emodsc.core.settings import require_order


class Background(Transform):
    folder: str = "data/raw/noise"
    min_snr_db: float = Field(5, ge=-40, le=120)
    max_snr_db: float = Field(25, ge=-40, le=120)
    noises: tuple[StoredNoise, ...] = ()
    """What `pinned` puts in place of `folder`, so that moving the folder recomputes nothing."""

    @model_validator(mode="after")
    def _check(self) -> "Background":
        return require_order(self, "min_snr_db", "max_snr_db")

    def pinned(self, user: UserFiles) -> Self:
        return self.model_copy(update={"folder": "", "noises": pin(user, self.folder)})

    def draw(self, rng: np.random.Generator) -> Draw:
        return {
            "noise": int(rng.integers(len(self.noises))),
            "place": rng.random(),
            "snr_db": rng.uniform(self.min_snr_db, self.max_snr_db),
        }

    def apply(self, signal: Signal, draw: Draw) -> Samples:
        clean, drawn = signal.samples, self.noises[int(draw["noise"])]
        count = math.ceil(len(clean) * drawn.sample_rate / signal.sample_rate)
        stretch = drawn.read(float(draw["place"]), count)
        # An offset is no sound, but would count towards the ratio.
        stretch -= stretch.mean()
        noise = fix_length(resample(stretch, drawn.sample_rate, signal.sample_rate), len(clean))
        noise *= rms(clean) / (rms(noise) or 1) * 10 ** (-float(draw["snr_db"]) / 20)
        noise += clean
        return noise
