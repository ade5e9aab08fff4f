"""Models that are fitted in one go, on fixed-size features, and choose their own settings."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

from emodsc.models.base import Model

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
