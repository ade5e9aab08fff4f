"""Any scikit-learn classifier or regressor as a network. It is saved by skops, never by pickle."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np
import skops.io
import torch
from sklearn.base import RegressorMixin, clone
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils.validation import has_fit_parameter
from torch import Tensor, nn

from emodsc.core.errors import EmodscError, first_line
from emodsc.models.base import Shape, Solution, TrainingSet
from emodsc.models.layers.standardise import FlatInputs

_NEVER = -1e4


class EstimatorNetwork(nn.Module):
    """The estimator is part of the state, as bytes, so it lies in the file of weights."""

    def __init__(self, estimator: Any, shapes: Sequence[Shape], classes: int) -> None:
        super().__init__()
        self.flat, self.estimator, self._classes = FlatInputs(shapes), estimator, classes
        self._kind, self._weighs = type(estimator), has_fit_parameter(estimator, "sample_weight")

    def fit(self, rows: Tensor, labels: Tensor, weights: Tensor) -> None:
        self.estimator = clone(self.estimator)
        options = {"sample_weight": weights.numpy()} if self._weighs else {}
        try:
            self.estimator.fit(rows.numpy(), labels.numpy(), **options)
        except (TypeError, ValueError) as error:
            raise EmodscError(f"{self._kind.__name__}: {first_line(error)}") from None

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.logits(self.flat(inputs).cpu())

    def logits(self, rows: Tensor) -> Tensor:
        if hasattr(self.estimator, "predict_proba"):
            # Trees and neighbours give zeros, which no temperature could soften.
            scores = np.log(self.estimator.predict_proba(rows.numpy()) + 1e-4)
        elif (scores := self.estimator.decision_function(rows.numpy())).ndim == 1:
            scores = np.stack([-scores, scores], axis=1)
        logits = torch.full((len(rows), self._classes), _NEVER)
        logits[:, self.estimator.classes_] = torch.tensor(scores).float()
        return logits

    def get_extra_state(self) -> Tensor:
        return torch.frombuffer(bytearray(skops.io.dumps(self.estimator)), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        """Beyond what skops trusts, admit only scikit-learn's classes and the estimator's kin."""
        content = state.numpy().tobytes()
        homes = ("sklearn.", "numpy.random.", f"{self._kind.__module__.split('.')[0]}.")
        names = skops.io.get_untrusted_types(data=content)
        for name in names:
            if not (name.startswith(homes) and isinstance(resolve_name(name), type)):
                raise EmodscError(f"The saved estimator holds `{name}`, which is not safe to load.")
        self.estimator = skops.io.loads(content, names)


class RegressorNetwork(EstimatorNetwork):
    """One copy of the estimator for each scale."""

    def __init__(self, estimator: Any, shapes: Sequence[Shape], scales: int) -> None:
        super().__init__(estimator, shapes, scales)
        self.estimator, self._weighs = MultiOutputRegressor(estimator), False

    def logits(self, rows: Tensor) -> Tensor:
        return torch.tensor(self.estimator.predict(rows.numpy())).float()


def as_network(estimator: Any, shapes: Sequence[Shape], outputs: int) -> EstimatorNetwork:
    kind = RegressorNetwork if isinstance(estimator, RegressorMixin) else EstimatorNetwork
    return kind(estimator, shapes, outputs)


@torch.no_grad()
def solve(estimator: Any, training: TrainingSet) -> Solution:
    shapes, classes = [tuple(each.shape[1:]) for each in training.inputs], len(training.task.names)
    network = as_network(estimator, shapes, classes)
    rows = network.flat.fit(training.inputs)
    held_out = torch.empty(len(rows), classes)
    for fold in (training.folds == number for number in training.folds.unique()):
        network.fit(rows[~fold], training.targets[~fold], training.weights[~fold])
        held_out[fold] = network.logits(rows[fold])
    network.fit(rows, training.targets, training.weights)
    return Solution(network, held_out, {})
