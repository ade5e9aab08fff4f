"""scikit-learn's RBF machines, one for each output, as a network that is saved without pickle."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from sklearn.svm import SVC, SVR
from torch import Tensor, nn

from emodsc.models.base import Shape, Solution, TrainingSet
from emodsc.models.layers.standardise import FlatInputs

Machine = Callable[[Tensor, Tensor, Tensor, int, float], Any]
"""From rows, targets, weights, an output and a cost, to a fitted machine or a constant."""


def separate(rows: Tensor, labels: Tensor, weights: Tensor, label: int, cost: float) -> Any:
    members = labels == label
    if members.all() or not members.any():
        return 2 if members.any() else -2
    return SVC(C=cost, gamma=1 / rows.shape[1]).fit(rows.numpy(), members.numpy(), weights.numpy())


def approximate(rows: Tensor, ratings: Tensor, weights: Tensor, scale: int, cost: float) -> Any:
    machine = SVR(C=cost, gamma=1 / rows.shape[1])
    return machine.fit(rows.numpy(), ratings[:, scale].numpy(), weights.numpy())


class KernelNetwork(nn.Module):
    def __init__(self, shapes: Sequence[Shape], classes: int) -> None:
        super().__init__()
        self.flat = FlatInputs(shapes)
        self.vectors = nn.Parameter(torch.zeros(1, self.flat.width))
        self.slopes = nn.Parameter(torch.zeros(1, classes))
        self.offsets = nn.Parameter(torch.zeros(classes))
        self.register_load_state_dict_pre_hook(_make_room)  # type: ignore[no-untyped-call]

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.margins(self.flat(inputs))

    def margins(self, rows: Tensor) -> Tensor:
        lengths = rows.square().sum(dim=1, keepdim=True) + self.vectors.square().sum(dim=1)
        closeness = ((2 * rows @ self.vectors.T - lengths) / self.flat.width).exp()
        return closeness @ self.slopes + self.offsets

    def fit(
        self, rows: Tensor, targets: Tensor, weights: Tensor, cost: float, fit: Machine
    ) -> None:
        slopes = torch.zeros(len(rows), len(self.offsets))
        for output in range(len(self.offsets)):
            if isinstance(machine := fit(rows, targets, weights, output, cost), int):
                self.offsets[output] = machine
                continue
            slopes[machine.support_, output] = torch.tensor(machine.dual_coef_[0]).float()
            self.offsets[output] = machine.intercept_[0]
        used = slopes.any(dim=1)
        self.vectors.data, self.slopes.data = rows[used], slopes[used]


def _make_room(network: KernelNetwork, saved: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Only the saved weights know the number of support vectors."""
    count = len(saved.get(f"{prefix}vectors", ()))
    for each in (network.vectors, network.slopes):
        each.data = each.new_zeros(count, each.shape[1])


@torch.no_grad()
def solve(training: TrainingSet, costs: Sequence[float], fit: Machine) -> Solution:
    network = KernelNetwork(
        [tuple(each.shape[1:]) for each in training.inputs], len(training.task.names)
    )
    rows = network.flat.fit(training.inputs)
    held_out = torch.empty(len(costs), len(rows), len(training.task.names))
    for fold in (training.folds == number for number in training.folds.unique()):
        for place, cost in enumerate(costs):
            network.fit(rows[~fold], training.targets[~fold], training.weights[~fold], cost, fit)
            held_out[place, fold] = network.margins(rows[fold])
    task = training.task
    best = int(np.argmax([task.validate(e, training.targets)[task.headline] for e in held_out]))
    network.fit(rows, training.targets, training.weights, costs[best], fit)
    return Solution(network, held_out[best], {"cost": costs[best]})
