"""Whisper's upper layers, or low-rank adapters on them, under a linear head."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field

from emodsc.features.base import Feature
from emodsc.features.hidden_states import HiddenStates
from emodsc.features.registry import FEATURES
from emodsc.models.base import Model, Shape

if TYPE_CHECKING:
    from torch import nn


class Finetune(Model):
    inputs = ("hidden_states",)
    training = {
        "optimiser": "adamw",
        "learning_rate": 0.002,
        "weight_decay": 0.01,
        "schedule": "cosine",
        "label_smoothing": 0.1,
        "batch_size": 16,
        "epochs": 10,
        "patience": None,
    }
    not_in_key = frozenset({"base"})
    takes_masks = False

    rank: int | None = Field(16, ge=1, le=1024)
    """That of the adapters. With None, every weight of the layers' matrices is trained."""
    pace: float = Field(1, ge=0, le=100)
    """Scales the learning rate of the layers, and not the head's."""
    crop: float = Field(0.4, gt=0, le=1)
    """The share of a clip that a training step hears."""
    base: HiddenStates | None = None
    """The feature, whose encoder has the upper layers. `on` fills it in."""
    fingerprint: str = ""
    """That encoder's. Two may give the same states, and differ above them."""

    def check_inputs(self, given: Sequence[Feature]) -> None:
        if self.base or self.fingerprint:
            raise ValueError(
                "the model takes its encoder from the feature. Remove `base` and `fingerprint`, "
                "and set `features.hidden_states.encoder`."
            )
        if (kinds := list(map(FEATURES.name, given))) != list(self.inputs):
            raise ValueError(f"the model takes hidden_states, not {', '.join(kinds)}.")

    def on(self, features: Sequence[Mapping[str, Any]]) -> Self:
        base = FEATURES.create(features[0])
        return self.model_copy(update={"base": base, "fingerprint": features[0]["fingerprint"]})

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.finetune.network import Finetuned, upper_layers

        assert self.base is not None
        layers = upper_layers(self.base, self.rank, self.pace)
        return Finetuned(layers, shapes[0][0], self.crop, classes)
