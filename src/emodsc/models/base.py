"""What every model provides. Importing a model's settings does not import torch."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from emodsc.settings import Settings

if TYPE_CHECKING:
    from torch import nn

Shape = tuple[int, ...]


class Model(Settings):
    """A model's fields are its settings in params.yaml."""

    inputs: ClassVar[tuple[str, ...]]
    """The kinds of feature that the network takes, in order."""

    @abstractmethod
    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        """Return an untrained network from one batch of each input to logits.

        If it has a method `fit_inputs`, that is called once with the training rows of each input.
        """
