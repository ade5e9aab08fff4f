"""The field's customary support vector machine, and a small time-delay network."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from emodsc.core.settings import Several
from emodsc.models.base import Model, Shape, Solution, SolvedModel, TrainingSet

if TYPE_CHECKING:
    from torch import nn


class Svm(SolvedModel):
    inputs = ("egemaps",)

    costs: Several[Annotated[float, Field(gt=0, le=1000)]] = Field(
        (0.3, 1, 3, 10), min_length=1, max_length=20
    )
    """The values of C to choose from."""

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.baselines.svm import KernelNetwork

        return KernelNetwork(shapes, classes)

    def solve(self, training: TrainingSet) -> Solution:
        from emodsc.models.baselines.svm import solve

        return solve(training, self.costs)


if TYPE_CHECKING:
    from torch import nn


class Tdnn(Model):
    inputs = ("fbank_pitch",)
    training = {
        "optimiser": "adamw",
        "learning_rate": 0.004,
        "weight_decay": 0.1,
        "schedule": "cosine",
        "label_smoothing": 0.1,
        "batch_size": 32,
        "epochs": 50,
        "patience": None,
    }

    width: int = Field(96, ge=4, le=2048)
    perturbation: float = Field(1, ge=0, le=3)
    """Scales all the random changes to each training batch."""

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.baselines.tdnn import TdnnNetwork

        return TdnnNetwork(shapes[0], self.width, self.perturbation, classes)
