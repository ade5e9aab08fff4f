"""Cutting audio at its pauses as it comes, in constant memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np

from emodsc.audio.activity import FRAME_S, SPEECH, Activity
from emodsc.audio.types import Floats, Samples

PAUSE_S = 0.5
_LEAST, _MARGIN, _LONGEST, _DIP = (round(each / FRAME_S) for each in (0.1, 0.1, 15, 0.2))
_SCREAM, _HARDLY, _DENSE, _FALL = round(6 / FRAME_S), 0.05, 0.25, 4
_SCRAP, _STEP_S = round(1 / FRAME_S), 10


class Utterance(NamedTuple):
    channel: int
    start: float
    end: float
    samples: Samples
    speech_s: float
    """Its length without margins and pauses."""


def utterances(blocks: Iterable[Floats], rate: int, pause_s: float) -> Iterator[Utterance]:
    """Yield what may be speech, each once its pause has passed. A block is (samples, channels)."""
    size = _STEP_S * rate
    steps = (block[at : at + size] for block in blocks for at in range(0, len(block), size))
    if (first := next(steps, None)) is None:
        return
    activity = Activity(rate, count := first.shape[1])
    tracks = [_Track(channel, rate, pause_s, count > 1) for channel in range(count)]
    for block in chain([first], steps, [first[:0]]):
        marks, powers = activity.mark(block, last=not len(block))
        found = [
            utterance
            for track, samples, own, power in zip(tracks, block.T, marks, powers, strict=True)
            for utterance in track.add(samples, own.tolist(), power.tolist())
        ]
        yield from sorted(found, key=lambda each: each.end)


class _Track:
    """One channel. Times are in frames, and it keeps the audio from `_kept_from` on."""

    def __init__(self, channel: int, rate: int, pause_s: float, is_one_voice: bool) -> None:
        self._channel, self._rate = channel, rate
        self._pause_s, self._is_one_voice = pause_s, is_one_voice
        self._samples, self._kept_from = np.empty(0, np.float32), 0
        self._powers: list[float] = []
        self._marked: list[tuple[int, int]] = []
        """Each marked frame of the utterance under way, with its mark."""

    def add(self, samples: Samples, marks: list[int], powers: list[float]) -> Iterator[Utterance]:
        """No samples mean that the audio has ended."""
        self._samples = np.concatenate([self._samples, samples])
        for mark, power in zip(marks, powers, strict=True):
            frame = self._kept_from + len(self._powers)
            self._powers.append(power)
            if mark:
                self._marked.append((frame, mark))
                if frame - self._marked[0][0] >= _LONGEST:
                    yield from self._cut(self._quietest())
            elif self._marked and frame - self._marked[-1][0] >= self._pause():
                yield from self._cut(frame + 1)
        heard = self._kept_from + len(self._powers)
        if self._marked and not len(samples):
            yield from self._cut(heard + 1)
        self._forget((self._marked[0][0] if self._marked else heard) - _MARGIN)

    def _pause(self) -> int:
        """On one person's channel, a word or two are more often a sentence's start than all."""
        is_scrap = self._is_one_voice and self._marked[-1][0] - self._marked[0][0] < _SCRAP
        return round(self._pause_s * (2 if is_scrap else 1) / FRAME_S)

    def _quietest(self) -> int:
        """Where to cut a monologue: not so near either end that a scrap is left."""
        first = self._marked[0][0] + _LONGEST // 3
        powers = self._powers[first - self._kept_from : -_LONGEST // 10]
        return first + int(np.convolve(np.log(powers), np.ones(_DIP), "valid").argmin()) + _DIP // 2

    def _cut(self, before: int) -> Iterator[Utterance]:
        marked = {frame: mark for frame, mark in self._marked if frame < before}
        del self._marked[: len(marked)]
        if len(spoken := self._without_music(marked, before)) >= _LEAST:
            first, last = spoken[0], spoken[-1] + 1
            self._forget(first - _MARGIN)
            start, end = self._kept_from * FRAME_S, min(last + _MARGIN, before)
            samples = self._samples[: self._sample(end)].copy()
            self._forget(end)
            times = round(start, 3), round(start + len(samples) / self._rate, 3)
            yield Utterance(self._channel, *times, samples, len(spoken) * FRAME_S)

    def _without_music(self, marked: dict[int, int], before: int) -> list[int]:
        """Music too rises from a lull, but it plays on through what was taken for a pause."""
        doubtful = [self._powers[n - self._kept_from] for n in marked if marked[n] != SPEECH]
        pause = self._powers[max(marked) + 1 + _MARGIN - self._kept_from : before - self._kept_from]
        sure = [frame for frame, mark in marked.items() if mark == SPEECH]
        plays_on = doubtful and pause and fmean(doubtful) < _FALL * fmean(pause)
        # Nor does the detector miss nearly all of a voice for long.
        is_unheard = max(marked) - min(marked) > _SCREAM and len(sure) < _HARDLY * len(marked)
        if not (plays_on or is_unheard):
            return [*marked]
        return sure if sure and len(sure) > _DENSE * (sure[-1] - sure[0]) else []

    def _forget(self, before: int) -> None:
        if before > self._kept_from:
            self._samples = self._samples[self._sample(before) :]
            del self._powers[: before - self._kept_from]
            self._kept_from = before

    def _sample(self, frame: int) -> int:
        """Return the place among the kept samples at which a frame starts."""
        return round(frame * FRAME_S * self._rate) - round(self._kept_from * FRAME_S * self._rate)
