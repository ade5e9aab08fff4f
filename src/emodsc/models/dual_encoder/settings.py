"""The dual encoder of Pulatov, Oteniyazov, Makhmudov and Cho (Sensors 23(14):6640)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from emodsc.models.base import Model, Shape

if TYPE_CHECKING:
    from torch import nn


class DualEncoder(Model):
    inputs = ("frft_mfcc", "spectrogram")
    # The paper's 0.001 leaves a fifth of AlexNet's last filters dead, and scores lower.
    training = {
        "learning_rate": 0.0003,
        "schedule": "cosine",
        "batch_size": 32,
        "epochs": 40,
        "patience": None,
        "precision": "fastest",
    }
    # Length follows emotion, and the fusion centres each batch on itself.
    batches_by_length = False

    pretraining_epochs: int = Field(30, ge=0, le=10_000)
    context_words: int = Field(3, ge=1, le=20)
    hop_ms: float = Field(10, gt=0, le=80)
    """The spectrogram's, by which words are timed."""

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.dual_encoder.network import DualNetwork

        return DualNetwork(self, shapes, classes)
