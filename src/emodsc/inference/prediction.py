"""What a model says of one stretch of audio, and of each speaker of a recording."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


class _Answered:
    probabilities: dict[str, float] | None
    scales: dict[str, float] | None

    @property
    def values(self) -> dict[str, float]:
        return self.probabilities or self.scales or {}


@dataclass(frozen=True)
class Prediction(_Answered):
    """A file, or one stretch of it. One that cannot be used has an `error` and no emotion."""

    path: str | None
    start: float | None = None
    end: float | None = None
    emotion: str | None = None
    probabilities: dict[str, float] | None = None
    error: str | None = None
    scales: dict[str, float] | None = None
    """What a model of scales gives in place of `emotion` and `probabilities`."""
    channel: int | None = None
    """Counted from 0, or None for the mix."""
    speaker: Any = None
    confidence: float | None = None
    """The probability of `emotion`."""
    adapted: bool = False
    """Whether its speaker's other clips had a part in the answer."""


@dataclass(frozen=True)
class Summary(_Answered):
    """One channel or speaker of a file. Its values are means, weighted by the rows' lengths."""

    path: str | None
    channel: int | None
    speaker: Any
    utterances: int
    seconds: float
    emotion: str | None = None
    probabilities: dict[str, float] | None = None
    scales: dict[str, float] | None = None
    adapted: bool = False
    error: str | None = None
    """Why none of its rows has an answer."""


def by_voice(rows: Iterable[Prediction]) -> dict[tuple[Any, ...], list[Prediction]]:
    """Group the rows by path, channel and speaker: files as they come, and channels in order."""
    files: dict[str | None, list[Prediction]] = {}
    for row in rows:
        files.setdefault(row.path, []).append(row)
    voices: dict[tuple[Any, ...], list[Prediction]] = {}
    for own in files.values():
        for row in sorted(own, key=lambda each: each.channel or 0):
            voices.setdefault((row.path, row.channel, row.speaker), []).append(row)
    return voices


def summarise(rows: Iterable[Prediction]) -> list[Summary]:
    """Return a summary for each channel or speaker of each file."""
    return [_summary(own) for own in by_voice(rows).values()]


def _summary(rows: list[Prediction]) -> Summary:
    voice = rows[0].path, rows[0].channel, rows[0].speaker
    if not (scored := [((e.end or 0) - (e.start or 0), e) for e in rows if not e.error]):
        return Summary(*voice, 0, 0.0, error=rows[0].error)
    total, first = sum(seconds for seconds, _ in scored), scored[0][1]
    means = {name: sum(s * row.values[name] for s, row in scored) / total for name in first.values}
    return Summary(
        *voice,
        len(scored),
        round(total, 3),
        max(means, key=means.__getitem__) if first.probabilities else None,
        first.probabilities and means,
        first.scales and means,
        any(row.adapted for _, row in scored),
    )
