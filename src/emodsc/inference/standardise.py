"""Standardising features within each speaker, as many papers do."""

from collections.abc import Iterable

import numpy as np

from emodsc.audio.types import Floats


def by_speaker(values: Floats | list[Floats], groups: Iterable[list[int]]) -> Floats | list[Floats]:
    """A list is a time series, whose bands are standardised over all of a speaker's frames."""
    if isinstance(values, list):
        series = list(values)
        for places in groups:
            frames = np.concatenate([values[place] for place in places], axis=1)
            mean, deviation = (each[:, None] for each in _moments(frames.T))
            for place in places:
                series[place] = (values[place] - mean) / deviation
        return series
    table = np.empty_like(values)
    for places in groups:
        mean, deviation = _moments(values[places])
        table[places] = (values[places] - mean) / deviation
    return table


def _moments(rows: Floats) -> tuple[Floats, Floats]:
    """A value that never varies is only centred."""
    mean, deviation = rows.mean(axis=0, dtype=float), rows.std(axis=0, dtype=float)
    deviation = np.where(deviation > 1e-6 * np.abs(mean), deviation, 1)
    return mean.astype(np.float32), deviation.astype(np.float32)
