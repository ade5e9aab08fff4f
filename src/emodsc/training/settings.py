"""The `train` section of an experiment."""

from typing import Annotated, Literal

from pydantic import Field

from emodsc.settings import Settings, Several


class Training(Settings):
    epochs: int = Field(100, ge=1, le=100_000)
    patience: int | None = Field(10, ge=1)
    """Stop after this many epochs in which `monitor` has not improved on validation."""
    monitor: Literal["uar", "loss"] = "uar"
    batch_size: int = Field(64, ge=1, le=65_536)
    learning_rate: float = Field(1e-4, gt=0, le=10)
    seeds: Several[Annotated[int, Field(ge=0, lt=2**32)]] = Field((0,), min_length=1)
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
