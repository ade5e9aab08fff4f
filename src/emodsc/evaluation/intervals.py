"""95% intervals from resampling speakers, and paired tests of two experiments' difference."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from emodsc.tasks.base import Array, Task

MIN_SPEAKERS = 4
_RESAMPLES = 2000


class Tally(NamedTuple):
    task: Task
    sums: Array
    """The task's, of shape (seeds, speakers, terms)."""

    @classmethod
    def of(cls, task: Task, predictions: pl.DataFrame) -> "Tally":
        """With any speaker unnamed, the tally has one speaker."""
        if predictions["speaker"].null_count():
            predictions = predictions.with_columns(speaker=pl.lit(""))
        places = predictions.select(pl.col("seed", "speaker").rank("dense") - 1).to_numpy()
        rows = task.sums(predictions)
        sums = np.zeros((*(places.max(axis=0) + 1), rows.shape[1]))
        np.add.at(sums, tuple(places.T), rows)
        return cls(task, sums)

    @property
    def speakers(self) -> int:
        return int(self.sums.shape[1])

    def by_seed(self) -> dict[str, Array]:
        return self.task.measures(self.sums.sum(axis=1))

    def resampled(self, measure: str) -> Array:
        """The same speakers are drawn for every tally of as many, so two can be paired."""
        chances = np.full(self.speakers, 1 / self.speakers)
        draws = np.random.default_rng(0).multinomial(self.speakers, chances, _RESAMPLES)
        return np.asarray(self.task.measures(draws @ self.sums)[measure].mean(axis=0))


def margin(tally: Tally, measure: str) -> float | None:
    """Return the interval's half-width, or None with too few speakers."""
    if tally.speakers < MIN_SPEAKERS:
        return None
    return _half_width([_speaker_noise(tally.resampled(measure), tally.speakers)])


def paired_margin(a: Tally, b: Tally, measure: str) -> tuple[float | None, bool]:
    """Return the half-width for B minus A, and whether it counts the noise of training seeds."""
    if a.speakers < MIN_SPEAKERS:
        return None, False
    parts = _paired_noise(a, b, measure)
    return _half_width(parts), len(parts) > 1


def paired_p(a: Tally, b: Tally, measure: str) -> float:
    """Return the two-sided p that goes with `paired_margin`: under 0.05 if that leaves out zero."""
    from scipy.special import stdtr

    change = abs(b.by_seed()[measure].mean() - a.by_seed()[measure].mean())
    error, freedom = _combined(_paired_noise(a, b, measure))
    return float(2 * stdtr(freedom, -change / error) if error else change < 1e-9)


def holm(values: Sequence[float]) -> list[float]:
    """Correct p-values for their number, by Holm's method."""
    order = np.argsort(values)
    raised = np.maximum.accumulate(np.take(values, order) * np.arange(len(values), 0, -1))
    return [min(float(each), 1.0) for each in raised[order.argsort()]]


def _paired_noise(a: Tally, b: Tally, measure: str) -> list[tuple[float, int]]:
    parts = [_speaker_noise(b.resampled(measure) - a.resampled(measure), a.speakers)]
    scores = a.by_seed()[measure], b.by_seed()[measure]
    if freedom := sum(len(each) - 1 for each in scores):
        pooled = sum(each.var() * len(each) for each in scores) / freedom
        parts.append((pooled * sum(1 / len(each) for each in scores), freedom))
    return parts


def judge(change: float, margin: float | None, counts_seeds: bool) -> tuple[object, ...]:
    if margin is None:
        return None, None, f"unknown: fewer than {MIN_SPEAKERS} named test speakers"
    if abs(change) <= margin + 1e-6:
        verdict = "within noise"
    elif counts_seeds:
        verdict = "B is better" if change > 0 else "B is worse"
    else:
        verdict = "unknown: train several seeds"
    return change - margin, change + margin, verdict


def _speaker_noise(resampled: Array, speakers: int) -> tuple[float, int]:
    # A bootstrap's own percentiles are far too narrow on a handful of speakers.
    return float(resampled.var()) * speakers / (speakers - 1), speakers - 1


def _half_width(parts: list[tuple[float, int]]) -> float:
    # Not at the top: `train` scores without intervals.
    from scipy.special import stdtrit

    error, freedom = _combined(parts)
    return float(stdtrit(freedom, 0.975) * error)


def _combined(parts: list[tuple[float, int]]) -> tuple[float, float]:
    """Return the standard error of a sum of variances, and Satterthwaite's degrees of freedom."""
    if (total := sum(variance for variance, _ in parts)) < 1e-18:
        return 0.0, 1.0
    return total**0.5, total**2 / sum(variance**2 / own for variance, own in parts)
