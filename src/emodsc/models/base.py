"""What every model provides. Importing a model's settings does not import torch."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from emodsc.core.settings import Settings

if TYPE_CHECKING:
    from torch import nn

Shape = tuple[int, ...]


class Model(Settings):
    """A model's fields are its settings in params.yaml."""

    inputs: ClassVar[tuple[str, ...]]
    """The features that the network takes, in order."""
    training: ClassVar[dict[str, Any]] = {}
    """Its own defaults for the `train` section."""

    @property
    def fixed_frames(self) -> int | None:
        """The length to cut or pad each time series to. With None, they come whole, as `Frames`."""
        return None

    @abstractmethod
    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        """Return an untrained network from one batch of each input to logits.

        A time series that comes whole has the shape (bands, 1). If the network has a method
        `fit_inputs`, that is first given the training batches, which it may pass over many times.
        """


if TYPE_CHECKING:
    from torch import Tensor, nn


class Sample(NamedTuple):
    """All the rows to learn from."""

    inputs: "list[Tensor]"
    labels: "Tensor"
    weights: "Tensor"
    """With these, each class counts the same. Their mean is 1."""
    folds: "Tensor"
    """Inner folds, numbered from 0, which keep speakers apart."""
    classes: int


class Solution(NamedTuple):
    network: "nn.Module"
    held_out: "Tensor"
    """Each row's logits, from a fit without its inner fold."""
    chosen: dict[str, Any]


class SolvedModel(Model):
    """It takes any fixed-size features, as many as an experiment lists in place of `inputs`."""

    training = {"epochs": 1, "device": "cpu"}

    refit: bool = True
    """Once the validation clips are scored, learn from them too."""

    @abstractmethod
    def solve(self, sample: Sample) -> Solution:
        """Return a network like `build`'s, with its weights set."""
