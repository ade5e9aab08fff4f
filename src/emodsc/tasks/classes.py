"""One of several classes for each clip, measured by UAR: the mean of the classes' recalls."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from emodsc.tasks.base import Array
from emodsc.tasks.class_reports import ClassReports, among
from emodsc.tasks.kinds import OF_CLASSES

if TYPE_CHECKING:
    import polars as pl
    from torch import Tensor, nn

_BY_CLASS = ("precision", "recall", "f1")
_BINS = 10


class Classes(ClassReports):
    kind, lowest = OF_CLASSES, 0.0
    output, verdicts = "probabilities", ("emotion",)
    columns = ("label",)

    def encode(self, rows: pl.DataFrame) -> Tensor:
        """Return class numbers or, if the rows have `shares` of votes, (rows, classes)."""
        import polars as pl
        import torch

        numbers = self._numbers(rows["label"])
        if "shares" not in rows:
            return torch.from_numpy(numbers)
        given = rows["shares"].str.json_decode(pl.Struct(dict.fromkeys(self.names, pl.Float64)))
        # The label's small lead keeps it the largest share in a tie, and all of it without votes.
        shares = given.struct.unnest().fill_null(0).to_numpy()
        shares = shares + 1e-5 * np.eye(len(self.names))[numbers]
        return torch.from_numpy(shares / shares.sum(axis=1, keepdims=True)).float()

    def _numbers(self, labels: pl.Series) -> NDArray[np.int64]:
        import polars as pl

        return labels.cast(pl.Enum(self.names)).to_physical().to_numpy().astype(np.int64)

    def weights(self, targets: Tensor) -> Tensor:
        weights = self._inverse_frequencies(labels := _leading(targets))[labels]
        return weights / weights.mean()

    def _inverse_frequencies(self, targets: Tensor) -> Tensor:
        classes = len(self.names)
        return len(targets) / (classes * as_shares(targets, classes).sum(dim=0).clamp(min=1))

    def loss(self, balancing: Tensor | None = None, smoothing: float = 0) -> nn.Module:
        from torch import nn

        weights = None if balancing is None else self._inverse_frequencies(balancing)
        return nn.CrossEntropyLoss(weights, label_smoothing=smoothing)

    def calibrate(self, outputs: Tensor, targets: Tensor, weights: Tensor | None = None) -> float:
        import torch
        from torch.nn.functional import cross_entropy

        # Confidence is the chance of naming the majority's class, whatever was trained on.
        labels, shares = _leading(targets), torch.ones(len(targets)) if weights is None else weights

        def loss(temperature: float) -> float:
            return float(cross_entropy(outputs / temperature, labels, reduction="none") @ shares)

        # Bounded, since a small validation set with no mistakes would drive it to zero.
        return float(min(torch.logspace(-2, 4, 121, base=2).tolist(), key=loss))

    def decode(self, outputs: Tensor, temperature: float) -> Tensor:
        return (outputs / temperature).softmax(dim=1)

    def answers(self, decoded: NDArray[Any]) -> dict[str, pl.Series]:
        import polars as pl

        return {
            "predicted": pl.Series(self.names).gather(decoded.argmax(axis=1)),
            "probabilities": pl.Series(decoded),
            "confidence": pl.Series(decoded.max(axis=1)),
        }

    def narrowed(self, predictions: pl.DataFrame) -> pl.DataFrame | None:
        corpora, labels = predictions["corpus"].rank("dense").to_numpy() - 1, predictions["label"]
        has = np.zeros((corpora.max() + 1, len(self.names)), bool)
        has[corpora, self._numbers(labels)] = True
        if has.all() or "probabilities" not in predictions:
            return None
        chances = among(predictions["probabilities"].to_numpy(), has[corpora])
        return predictions.with_columns(**self.answers(chances))

    def sums(self, predictions: pl.DataFrame) -> Array:
        return self._counts(*map(self._numbers, predictions["label", "predicted"]))

    def _counts(self, labels: NDArray[np.int64], predicted: NDArray[np.int64]) -> Array:
        """Return each class's right answers, then its clips."""
        clips = np.eye(len(self.names))[labels]
        return np.hstack([clips * (labels == predicted)[:, None], clips])

    def measures(self, sums: Array) -> dict[str, Array]:
        right, clips = np.split(sums, 2, axis=-1)
        return {
            "uar": uar(right, clips),
            "accuracy": right.sum(axis=-1) / clips.sum(axis=-1),
        }

    def validate(self, outputs: Tensor, targets: Tensor) -> dict[str, float]:
        sums = self._counts(_leading(targets).numpy(), outputs.argmax(dim=1).numpy()).sum(axis=0)
        measures = {name: float(each) for name, each in self.measures(sums).items()}
        return {"loss": self.loss()(outputs, targets).item(), **measures}

    def by_output(self, predictions: pl.DataFrame) -> list[dict[str, Any]]:
        return class_scores(predictions)

    def details(self, predictions: pl.DataFrame) -> dict[str, Any]:
        return class_details(predictions, len(self.names))

    def check_values(
        self, network: nn.Module, run: Callable[[nn.Module], Tensor]
    ) -> dict[str, list[float]]:
        return {"log_probabilities": run(network).log_softmax(dim=1)[0].tolist()}

    def decide(self, decoded: dict[Any, float]) -> dict[str, Any]:
        return {"emotion": max(decoded, key=decoded.__getitem__), self.output: decoded}


def as_shares(targets: Tensor, classes: int) -> Tensor:
    """Return targets of either form as (rows, classes)."""
    from torch.nn.functional import one_hot

    return targets if targets.ndim == 2 else one_hot(targets, classes)


def _leading(targets: Tensor) -> Tensor:
    return targets.argmax(dim=1) if targets.ndim == 2 else targets


def uar(right: Array, clips: Array) -> Array:
    """Average the recalls of the classes that occur, which lie along the last axis."""
    return np.asarray(np.nanmean(right / np.where(clips > 0, clips, np.nan), axis=-1))


def class_scores(predictions: pl.DataFrame) -> list[dict[str, Any]]:
    """A class that is never predicted has precision 0."""
    classes = predictions["label"].unique().sort().to_list()
    by_seed = [_by_class(rows, classes) for rows in predictions.partition_by("seed")]
    means = np.mean(by_seed, axis=0).T.tolist() if by_seed else []
    return [
        {"class": name, **dict(zip(_BY_CLASS, scores, strict=True)), "clips": round(clips)}
        for name, (*scores, clips) in zip(classes, means, strict=True)
    ]


def _by_class(rows: pl.DataFrame, classes: list[Any]) -> list[Array]:
    """Return precision, recall, F1 and clips. scikit-learn's import alone takes a second."""
    true, said = (each.to_numpy()[:, None] == classes for each in rows["label", "predicted"])
    right, clips, answers = (true & said).sum(axis=0), true.sum(axis=0), said.sum(axis=0)
    wholes = (answers, clips, (answers + clips) / 2)
    return [*(right / np.where(each, each, np.inf) for each in wholes), clips]


def class_details(predictions: pl.DataFrame, trained: int) -> dict[str, Any]:
    classes = class_scores(predictions)
    scores: dict[str, Any] = {
        f"{kind}_{measure}": np.average([each[measure] for each in classes], weights=weights)
        for kind, weights in (("macro", None), ("weighted", [c["clips"] for c in classes]))
        for measure in _BY_CLASS
    }
    for prefix in ("", "raw_"):
        if (column := f"{prefix}confidence") in predictions:
            scores[f"{prefix}calibration_error"] = calibration_error(predictions, column)
    if len(classes) < trained:
        scores["scored_classes"] = ", ".join(each["class"] for each in classes)
    return scores


def calibration_error(predictions: pl.DataFrame, confidence: str) -> float:
    """Return the mean gap between confidence and accuracy over ten bins, averaged over seeds."""
    errors = []
    for rows in predictions.partition_by("seed"):
        sure = rows[confidence].to_numpy().astype(float)
        right = (rows["label"] == rows["predicted"]).to_numpy()
        gaps = np.bincount(np.minimum(sure * _BINS, _BINS - 1).astype(int), sure - right)
        errors.append(np.abs(gaps).sum() / len(sure))
    return float(np.mean(errors))
