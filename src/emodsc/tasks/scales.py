"""A number on each of some scales for each clip, measured by Lin's concordance correlation, CCC."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from emodsc.tasks.base import Array
from emodsc.tasks.kinds import OF_SCALES
from emodsc.tasks.scale_reports import ScaleReports

if TYPE_CHECKING:
    import polars as pl
    from torch import Tensor, nn

_TERMS = 6


class Scales(ScaleReports):
    kind, lowest = OF_SCALES, -1.0
    output, verdicts = "scales", ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names

    @property
    def with_intervals(self) -> tuple[str, ...]:
        return (self.headline, *(f"ccc_{name}" for name in self.names))

    def encode(self, rows: pl.DataFrame) -> Tensor:
        import torch

        return torch.from_numpy(rows[self.names].to_numpy().astype(np.float32, order="C"))

    def standardised(self, targets: Tensor, trained: Tensor) -> Tensor:
        return (targets - trained.mean(dim=0)) / trained.std(dim=0, correction=0)

    def in_units(
        self,
        network: nn.Module,
        trained: Tensor | None = None,
        held_out: Tensor | None = None,
    ) -> nn.Module:
        from emodsc.tasks.scale_layers import InUnits

        whole = InUnits(network, len(self.names))
        if trained is not None:
            whole.fit(trained, held_out)
        return whole

    def weights(self, targets: Tensor) -> Tensor:
        return targets.new_ones(len(targets))

    def loss(self, balancing: Tensor | None = None, smoothing: float = 0) -> nn.Module:
        from emodsc.tasks.scale_layers import ConcordanceLoss

        return ConcordanceLoss()

    def calibrate(self, outputs: Tensor, targets: Tensor, weights: Tensor | None = None) -> float:
        return 1.0

    def decode(self, outputs: Tensor, temperature: float) -> Tensor:
        return outputs

    def check_values(
        self, network: nn.Module, run: Callable[[nn.Module], Tensor]
    ) -> dict[str, list[float]]:
        # In units, an answer at the end of the range would hide any change.
        return {"outputs": run(cast("nn.Module", network.network))[0].tolist()}

    def answers(self, decoded: NDArray[Any]) -> dict[str, pl.Series]:
        import polars as pl

        return dict(zip(self._predicted, map(pl.Series, decoded.T.astype(float)), strict=True))

    def decide(self, decoded: dict[Any, float]) -> dict[str, Any]:
        return {self.output: decoded}

    def sums(self, predictions: pl.DataFrame) -> Array:
        return terms(predictions[self.names].to_numpy(), predictions[self._predicted].to_numpy())

    def measures(self, sums: Array) -> dict[str, Array]:
        by_scale = ccc(sums)
        values = [by_scale.mean(axis=-1), *np.moveaxis(by_scale, -1, 0)]
        return dict(zip(self.with_intervals, values, strict=True))

    def validate(self, outputs: Tensor, targets: Tensor) -> dict[str, float]:
        sums = terms(targets.numpy(), outputs.numpy()).sum(axis=0)
        measures = {name: float(each) for name, each in self.measures(sums).items()}
        return {"loss": 1 - measures[self.headline], **measures}

    def by_output(self, predictions: pl.DataFrame) -> list[dict[str, Any]]:
        return scale_scores(self, predictions)

    def details(self, predictions: pl.DataFrame) -> dict[str, Any]:
        return {
            f"{measure}_{each['scale']}": each[measure]
            for measure in ("pearson", "rmse")
            for each in self.by_output(predictions)
        }


def terms(actual: NDArray[Any], predicted: NDArray[Any]) -> Array:
    """From two arrays of (rows, scales), return the (rows, terms) whose sums give any CCC."""
    # CCC ignores a shift of both, and squares of ratings far from 0 would lose their digits.
    centre = actual.mean(axis=0, dtype=float)
    a, p = actual - centre, predicted - centre
    return np.hstack([np.ones_like(a), a, p, a * a, p * p, a * p])


def _moments(sums: Array) -> tuple[Array, Array, Array, Array]:
    """Return each scale's two variances, their covariance, and the gap between the means."""
    count, *totals = np.split(sums, _TERMS, axis=-1)
    a, p, aa, pp, ap = (each / count for each in totals)
    return aa - a * a, pp - p * p, ap - a * p, a - p


def ccc(sums: Array) -> Array:
    """Return that of each scale, for sums of `terms`. It is 0 where nothing varies."""
    actual, predicted, shared, gap = _moments(sums)
    return _ratio(2 * shared, actual + predicted + gap**2)


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(above / np.where(below <= 0, np.inf, below)).clip(-1, 1)


def scale_scores(task: Scales, predictions: pl.DataFrame) -> list[dict[str, Any]]:
    if not (seeds := predictions.partition_by("seed")):
        return []
    sums = np.stack([task.sums(rows).sum(axis=0) for rows in seeds])
    actual, predicted, shared, gap = _moments(sums)
    scores = {
        "ccc": ccc(sums),
        "pearson": _ratio(shared, np.sqrt(np.abs(actual * predicted))),
        "rmse": np.sqrt(np.abs(actual + predicted - 2 * shared + gap**2)),
    }
    return [
        {"scale": name, **{k: float(each[:, place].mean()) for k, each in scores.items()}}
        for place, name in enumerate(task.names)
    ]
