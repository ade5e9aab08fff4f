"""The customary support vector machine, a small time-delay network, and scikit-learn's own."""

import inspect
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, JsonValue, model_validator

from emodsc.core.settings import Several, require_known
from emodsc.models.base import Model, Shape, Solution, SolvedModel, TrainingSet
from emodsc.tasks.kinds import Kind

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
        from emodsc.models.baselines.svm import separate, solve

        return solve(training, self.costs, separate)

    def regress(self, training: TrainingSet) -> Solution:
        from emodsc.models.baselines.svm import approximate, solve

        return solve(training, self.costs, approximate)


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


class Scikit(SolvedModel):
    """A scikit-learn classifier or regressor on standardised features."""

    inputs = ("embedding",)
    has_onnx_form = False

    estimator: str
    settings: dict[str, JsonValue] = {}

    @model_validator(mode="after")
    def _check(self) -> "Scikit":
        known = inspect.signature(resolve_name(self.estimator)).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in known.values()):
            require_known("model", "key", self.settings, known)
        return self

    def check_task(self, kind: Kind) -> None:
        from sklearn.base import RegressorMixin

        estimator = self._create()
        has_scores = any(hasattr(estimator, m) for m in ("predict_proba", "decision_function"))
        suits, needed = {
            "solve": (has_scores, "classifier with probabilities or margins"),
            "regress": (isinstance(estimator, RegressorMixin), "regressor"),
        }[kind.solver]
        if not suits:
            raise ValueError(f"`{self.estimator}` is no {needed}, as {kind.name} need.")

    def _create(self) -> Any:
        estimator = resolve_name(self.estimator)(**self.settings)
        if estimator.get_params().get("random_state", 0) is None:
            estimator.set_params(random_state=0)
        return estimator

    @property
    def code(self) -> tuple[type, ...]:
        # scikit-learn's own count by its version.
        is_own = not self.estimator.startswith("sklearn.")
        return (type(self), *[resolve_name(self.estimator)] * is_own)

    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        from emodsc.models.baselines.scikit import as_network

        return as_network(self._create(), shapes, classes)

    def solve(self, training: TrainingSet) -> Solution:
        from emodsc.models.baselines.scikit import solve

        return solve(self._create(), training)

    def regress(self, training: TrainingSet) -> Solution:
        return self.solve(training)
