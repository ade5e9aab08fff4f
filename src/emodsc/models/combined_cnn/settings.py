"""The three networks of Begazo et al. 2024, doi:10.3390/s24175797."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from emodsc.models.base import Model, Shape

if TYPE_CHECKING:
    from torch import nn


class _CombinedCnn(Model):
    # The epsilon is Keras's, which the authors' rate assumes.
    training = {"learning_rate": 1e-4, "epsilon": 1e-7, "precision": "fastest"}

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.combined_cnn.network import BranchedCnn

        return BranchedCnn(shapes, classes)


class Cnn1d(_CombinedCnn):
    inputs = ("spectral162",)


class Cnn2d(_CombinedCnn):
    inputs = ("image",)


class Fused(_CombinedCnn):
    inputs = ("image", "spectral162")
