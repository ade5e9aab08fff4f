"""What every task provides. Importing one does not import torch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor, nn

Array = NDArray[np.float64]
REPORTING = ("class_scores", "class_details")
"""The functions that only report scores, so that an edit of one trains nothing again."""


@dataclass(frozen=True)
class Task(ABC):
    names: tuple[str, ...]
    """One for each of a network's outputs."""
    headline: ClassVar[str]
    """The measure that ranks models. Higher is better."""

    @abstractmethod
    def encode(self, rows: pl.DataFrame) -> "Tensor":
        """Return the targets of a data set's rows."""

    @abstractmethod
    def weights(self, targets: "Tensor") -> "Tensor":
        """Return the weight of each row that balances the targets. Their mean is 1."""

    @abstractmethod
    def loss(self, balancing: "Tensor | None" = None, smoothing: float = 0) -> "nn.Module":
        """Return the loss of outputs and targets, weighted to balance the targets given."""

    @abstractmethod
    def calibrate(self, outputs: "Tensor", targets: "Tensor") -> float:
        """Return the temperature that suits these held-out outputs."""

    @abstractmethod
    def decode(self, outputs: "Tensor", temperature: float) -> "Tensor":
        """Return the values that users get, which can be averaged over networks."""

    @abstractmethod
    def answers(self, decoded: NDArray[Any]) -> dict[str, pl.Series]:
        """Return the columns of a table of predictions."""

    @abstractmethod
    def sums(self, predictions: pl.DataFrame) -> Array:
        """Return (rows, terms). Any set of rows is measured by adding up theirs."""

    @abstractmethod
    def measures(self, sums: Array) -> dict[str, Array]:
        """Return the headline and its companions, for sums of shape (..., terms)."""

    @abstractmethod
    def by_output(self, predictions: pl.DataFrame) -> list[dict[str, Any]]:
        """Return the scores of each output that the rows can judge, averaged over seeds."""

    @abstractmethod
    def details(self, predictions: pl.DataFrame) -> dict[str, Any]:
        """Return the scores that are reported beside the measures."""

    @abstractmethod
    def validate(self, outputs: "Tensor", targets: "Tensor") -> dict[str, float]:
        """Return `loss` and the measures of a network's outputs."""
