"""A linear model on a frozen encoder's states, or on any other fixed-size features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from emodsc.core.settings import Several
from emodsc.models.base import Shape, Solution, SolvedModel, TrainingSet

if TYPE_CHECKING:
    from torch import nn


class Probe(SolvedModel):
    inputs = ("embedding",)
    takes_shares = True

    shrinkages: Several[Annotated[float, Field(ge=0.001, le=1000)]] = Field(
        (0.5, 4), min_length=1, max_length=20
    )
    """What may be added to the diagonal of the standardised values' covariance."""

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.probe.solve import LinearNetwork

        return LinearNetwork(shapes, classes)

    def solve(self, training: TrainingSet) -> Solution:
        from emodsc.models.probe.solve import solve

        return solve(training, self.shrinkages)

    def regress(self, training: TrainingSet) -> Solution:
        from emodsc.models.probe.regress import regress

        return regress(training, self.shrinkages)
