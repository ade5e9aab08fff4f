"""A linear model on a frozen encoder's states, or on any other fixed-size features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from emodsc.core.settings import Several
from emodsc.models.base import Shape, Solution, SolvedModel, TrainingSet
from emodsc.tasks.kinds import OF_CLASSES, Kind

if TYPE_CHECKING:
    from torch import nn

_WITHIN, _ACROSS = (0.5, 4), (0.1, 0.5)


class Probe(SolvedModel):
    inputs = ("embedding",)
    takes_shares = True
    adapts = True

    shrinkages: Several[Annotated[float, Field(ge=0.001, le=1000)]] = Field((), max_length=20)
    """What may be added to the diagonal of the standardised values' covariance."""
    transfer: bool | None = None
    """Whether to learn for new corpora. By default, if the data set tests on unseen ones."""

    def transfers(self) -> bool | None:
        return self.transfer

    def check_task(self, kind: Kind) -> None:
        if self.transfer and kind is not OF_CLASSES:
            raise ValueError("`transfer` is for classes. Remove it.")

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.probe.network import LinearNetwork

        return LinearNetwork(shapes, classes)

    def solve(self, training: TrainingSet) -> Solution:
        from emodsc.models.probe.solve import solve

        return solve(training, self.shrinkages or (_ACROSS if training.transfer else _WITHIN))

    def regress(self, training: TrainingSet) -> Solution:
        from emodsc.models.probe.regress import regress

        return regress(training, self.shrinkages or _WITHIN)
