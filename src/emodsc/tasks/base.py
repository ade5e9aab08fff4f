"""What every task provides. Importing one imports neither torch nor polars."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from emodsc.tasks.kinds import Kind

if TYPE_CHECKING:
    import polars as pl
    from torch import Tensor, nn

Array = NDArray[np.float64]
Scorer = Callable[[NDArray[Any]], dict[str, Any]]
REPORTING = ("ClassReports", "ScaleReports", "scale_scores", "class_scores", "class_details")
"""The definitions that only report scores, so that an edit of one trains nothing again."""


@dataclass(frozen=True)
class Task(ABC):
    names: tuple[str, ...]
    """One for each of a network's outputs."""
    kind: ClassVar[Kind]
    lowest: ClassVar[float]
    """The least that a measure can be. The most is 1."""
    output: ClassVar[str]
    """What the decoded values are called."""
    verdicts: ClassVar[tuple[str, ...]]
    """The other fields of a prediction that `decide` fills."""
    bar: ClassVar[tuple[str, str]]
    """The fields of `by_output` that name an output and score it."""

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """Those of a data set's rows that say what is true."""

    @property
    def headline(self) -> str:
        return self.kind.headline

    @property
    def with_intervals(self) -> tuple[str, ...]:
        return (self.headline,)

    def standardised(self, targets: Tensor, trained: Tensor) -> Tensor:
        """Return the targets as a network learns them, given those of its training rows."""
        return targets

    def in_units(
        self,
        network: nn.Module,
        trained: Tensor | None = None,
        held_out: Tensor | None = None,
    ) -> nn.Module:
        """Undo `standardised` at the network's end. Without `trained`, weights are to be loaded.

        `held_out` are its outputs for the training rows, from fits without them.
        """
        return network

    @abstractmethod
    def encode(self, rows: pl.DataFrame) -> Tensor:
        """Return the targets of a data set's rows."""

    @abstractmethod
    def weights(self, targets: Tensor) -> Tensor:
        """Return the weight of each row that balances the targets. Their mean is 1."""

    @abstractmethod
    def loss(self, balancing: Tensor | None = None, smoothing: float = 0) -> nn.Module:
        """Return the loss of outputs and targets, weighted to balance the targets given."""

    @abstractmethod
    def calibrate(self, outputs: Tensor, targets: Tensor, weights: Tensor | None = None) -> float:
        """Return the temperature that suits these held-out outputs."""

    @abstractmethod
    def decode(self, outputs: Tensor, temperature: float) -> Tensor:
        """Return the values that users get, which can be averaged over networks."""

    @abstractmethod
    def answers(self, decoded: NDArray[Any]) -> dict[str, pl.Series]:
        """Return the columns of a table of predictions."""

    def narrowed(self, predictions: pl.DataFrame) -> pl.DataFrame | None:
        """Answer each row with one of its own corpus's classes, if some corpus lacks one."""
        return None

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
    def validate(self, outputs: Tensor, targets: Tensor) -> dict[str, float]:
        """Return `loss` and the measures of a network's outputs."""

    @abstractmethod
    def check_values(
        self, network: nn.Module, run: Callable[[nn.Module], Tensor]
    ) -> dict[str, list[float]]:
        """Return what shows a change in the network. `run` gives a network's outputs for a clip."""

    @abstractmethod
    def decide(self, decoded: dict[Any, float]) -> dict[str, Any]:
        """Return the fields of one clip's prediction."""

    @abstractmethod
    def pairs(self, predictions: pl.DataFrame) -> pl.DataFrame:
        """Return all that `sums` reads, with speaker, seed, and `predicted` and `actual` words."""

    @abstractmethod
    def mistakes(self, tested: pl.DataFrame) -> pl.DataFrame:
        """Return `clip_id` and what was true and predicted, the worst first."""

    @abstractmethod
    def plotted(self, tested: pl.DataFrame) -> dict[str, Any]:
        """Return the numbers behind the results page's plots."""

    @abstractmethod
    def tabulated(
        self, predictions: pl.DataFrame, given: Mapping[str, list[Any]]
    ) -> dict[str, Any]:
        """Return a notebook's columns: what the user gave for these rows, and the answers."""

    @abstractmethod
    def judged(self, clips: pl.DataFrame, labels: Mapping[str, str]) -> pl.DataFrame:
        """Return those of another corpus's clips that can be scored, with `columns`."""

    @abstractmethod
    def on_other_corpus(
        self, clips: pl.DataFrame, others: int, decoded: NDArray[Any], scores: Scorer
    ) -> dict[str, Any]:
        """Return the report on the `judged` clips. `others` counts the rest."""
