"""The `train` and `tune` sections of an experiment."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from emodsc.core.settings import Settings, Several, require_order

Measure = Literal["uar", "accuracy", "loss"]


class Training(Settings):
    epochs: int = Field(100, ge=1, le=10_000)
    monitor: Measure = "uar"
    """The epoch that is best by this on validation is kept."""
    patience: int | None = Field(10, ge=1)
    """Stop after this many epochs in which `stop_on`, or else `monitor`, has not improved."""
    stop_on: Measure | None = None
    batch_size: int = Field(64, ge=1, le=65_536)
    optimiser: Literal["adam", "adamw", "sgd"] = "adam"
    learning_rate: float = Field(1e-3, gt=0, le=10)
    momentum: float = Field(0.9, ge=0, lt=1)
    epsilon: float = Field(1e-8, gt=0, le=1)
    weight_decay: float = Field(0, ge=0, le=10)
    decay_every: int | None = Field(None, ge=1)
    """Multiply the rate by `decay_by` after each so many epochs."""
    decay_by: float = Field(0.1, gt=0, le=1)
    schedule: Literal["constant", "cosine"] = "constant"
    """`cosine` raises the rate over the first tenth of the epochs, then lets it fall to nothing."""
    label_smoothing: float = Field(0, ge=0, lt=1)
    seeds: Several[Annotated[int, Field(ge=0, lt=2**32)]] = Field((0,), min_length=1)
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @field_validator("seeds", mode="before")
    @classmethod
    def _refuse_a_count(cls, given: Any) -> Any:
        # 0 can be no count, and 1 gives one seed in either reading.
        if (whole := str(given).removesuffix(".0")).isdecimal() and (count := int(whole)) > 1:
            several = list(range(count)) if count <= 5 else f"[0, 1, ..., {count - 1}]"
            raise ValueError(
                f"list the seeds: `{several}` for {count} runs, or `[{count}]` for that one seed."
            )
        return given

    def rate_in(self, epoch: int) -> float:
        """Return the learning rate of an epoch, counted from 1."""
        decays = (epoch - 1) // self.decay_every if self.decay_every else 0
        rate, rising = self.learning_rate * self.decay_by**decays, math.ceil(self.epochs / 10)
        if self.schedule == "constant":
            return rate
        if epoch <= rising:
            return rate * epoch / rising
        return rate * (1 + math.cos(math.pi * (epoch - rising) / (self.epochs - rising + 1))) / 2


class Range(Settings):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> "Range":
        if self.log and self.low <= 0:
            raise ValueError("`log` needs a `low` above 0.")
        return require_order(self, "low", "high")


class Tuning(Settings):
    space: dict[str, Range | list[Any]] = Field(min_length=1)
    """For each key of `train`, or `model.` and a key of the model, a range or a list of choices."""
    trials: int = Field(20, ge=1, le=10_000)
    seed: int = 0

    @field_validator("space", mode="before")
    @classmethod
    def _create_ranges(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key, each in given.items():
            if not (each and isinstance(each, dict | list)):
                raise ValueError(f"{key}: give a list of choices, or `low` and `high`.")
        return {k: Range.model_validate(v) if isinstance(v, dict) else v for k, v in given.items()}
