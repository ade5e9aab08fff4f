"""The field's customary baseline: a support vector machine on eGeMAPS."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from emodsc.models.base import Shape
from emodsc.models.solved import Sample, Solution, SolvedModel
from emodsc.settings import Several

if TYPE_CHECKING:
    from torch import nn


class Svm(SolvedModel):
    inputs = ("egemaps",)

    costs: Several[Annotated[float, Field(gt=0, le=1000)]] = Field(
        (0.3, 1, 3, 10), min_length=1, max_length=20
    )
    """The values of C to choose from."""

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.support_vectors import KernelNetwork

        return KernelNetwork(shapes, classes)

    def solve(self, sample: Sample) -> Solution:
        from emodsc.models.support_vectors import solve

        return solve(sample, self.costs)
