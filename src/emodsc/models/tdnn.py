"""A small time-delay network, with a recipe for training it from scratch on few speakers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from emodsc.models.base import Model, Shape

if TYPE_CHECKING:
    from torch import nn


class Tdnn(Model):
    inputs = ("fbank_pitch",)
    training = {
        "optimiser": "adamw",
        "learning_rate": 0.004,
        "weight_decay": 0.1,
        "schedule": "cosine",
        "label_smoothing": 0.1,
        "batch_size": 32,
        "epochs": 50,
        "patience": None,
    }

    width: int = Field(96, ge=4, le=2048)
    perturbation: float = Field(1, ge=0, le=3)
    """Scales all the random changes to each training batch."""

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.tdnn_network import TdnnNetwork

        return TdnnNetwork(shapes[0], self.width, self.perturbation, classes)
