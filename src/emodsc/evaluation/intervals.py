"""95% intervals from resampling speakers, alone or for the difference of two experiments."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtrit

MIN_SPEAKERS = 4
_RESAMPLES = 2000
Measure = Literal["uar", "accuracy"]
_Array = NDArray[np.float64]


class Tally(NamedTuple):
    """Right answers and clips, each of shape (seeds, speakers, classes)."""

    right: _Array
    clips: _Array

    @classmethod
    def of(cls, predictions: pl.DataFrame) -> "Tally":
        """With any speaker unnamed, the tally has one speaker."""
        if predictions["speaker"].null_count():
            predictions = predictions.with_columns(speaker=pl.lit(""))
        places = predictions.select(pl.col("seed", "speaker", "label").rank("dense") - 1).to_numpy()
        right, clips = np.zeros((2, *(places.max(axis=0) + 1)))
        np.add.at(clips, tuple(places.T), 1)
        np.add.at(
            right, tuple(places.T), (predictions["label"] == predictions["predicted"]).to_numpy()
        )
        return cls(right, clips)

    @property
    def speakers(self) -> int:
        return int(self.clips.shape[1])

    def by_seed(self, measure: Measure) -> _Array:
        return _score(self.right.sum(axis=1), self.clips.sum(axis=1), measure)

    def resampled(self, measure: Measure) -> _Array:
        """The same speakers are drawn for every tally of as many, so two can be paired."""
        chances = np.full(self.speakers, 1 / self.speakers)
        draws = np.random.default_rng(0).multinomial(self.speakers, chances, _RESAMPLES)
        return _score(draws @ self.right.mean(axis=0), draws @ self.clips.mean(axis=0), measure)


def _score(right: _Array, clips: _Array, measure: Measure) -> _Array:
    if measure == "accuracy":
        return np.asarray(right.sum(axis=1) / clips.sum(axis=1))
    return np.asarray(np.nanmean(right / np.where(clips > 0, clips, np.nan), axis=1))


def margin(tally: Tally, measure: Measure) -> float | None:
    """Return the interval's half-width, or None with too few speakers."""
    if tally.speakers < MIN_SPEAKERS:
        return None
    return _half_width([_speaker_noise(tally.resampled(measure), tally.speakers)])


def paired_margin(a: Tally, b: Tally, measure: Measure) -> tuple[float | None, bool]:
    """Return the half-width for B minus A, and whether it counts the noise of training seeds."""
    if a.speakers < MIN_SPEAKERS:
        return None, False
    parts = [_speaker_noise(b.resampled(measure) - a.resampled(measure), a.speakers)]
    scores = a.by_seed(measure), b.by_seed(measure)
    if freedom := sum(len(each) - 1 for each in scores):
        pooled = sum(each.var() * len(each) for each in scores) / freedom
        parts.append((pooled * sum(1 / len(each) for each in scores), freedom))
    return _half_width(parts), bool(freedom)


def _speaker_noise(resampled: _Array, speakers: int) -> tuple[float, int]:
    # A bootstrap's own percentiles are far too narrow on a handful of speakers.
    return float(resampled.var()) * speakers / (speakers - 1), speakers - 1


def _half_width(parts: list[tuple[float, int]]) -> float:
    """Student's interval for a sum of variances, with Satterthwaite's degrees of freedom."""
    if (total := sum(variance for variance, _ in parts)) < 1e-18:
        return 0.0
    freedom = total**2 / sum(variance**2 / own for variance, own in parts)
    return float(stdtrit(freedom, 0.975) * total**0.5)
