"""A recording is a file, and a clip is a stretch of one. A whole file is the simplest clip."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from emodsc.audio.decode import Decoding, UnusableAudio, decoding
from emodsc.audio.read import MAX_DURATION_S, read_whole
from emodsc.audio.types import Floats, Samples

# Times in a table are rounded, so the last may lie just past the recording's end.
_ROUNDING_S = 0.01
_SECTION_S = 300


class Clip(NamedTuple):
    location: str
    """Where to open the recording."""
    start: float | None = None
    """In seconds, as is `end`. Without them the clip reaches the recording's own ends."""
    end: float | None = None
    channel: int | None = None
    """Counted from 0. Without one the channels are mixed."""

    @property
    def suffix(self) -> str:
        """What tells it from the recording's other clips, such as `@1.5-3.0#1`."""
        start, end = ("" if each is None else float(each) for each in (self.start, self.end))
        times = "" if start == end == "" else f"@{start}-{end}"
        return times if self.channel is None else f"{times}#{self.channel}"


class Audio(NamedTuple):
    samples: Samples
    sample_rate: int
    note: str | None = None
    """What is amiss with a clip that can still be used."""


def read_clips(clips: Iterable[Clip]) -> Iterator[tuple[Clip, Audio | UnusableAudio]]:
    """Yield each distinct clip with its audio, or with the reason why it has none.

    Each recording is decoded once, so its clips come together, by their starts. Memory grows
    with the longest clip, and not with the recording.
    """
    recordings: dict[str, dict[Clip, None]] = {}
    for clip in dict.fromkeys(clips):
        if 0 <= (clip.start or 0) < (math.inf if clip.end is None else clip.end):
            recordings.setdefault(clip.location, {})[clip] = None
        else:
            yield clip, UnusableAudio(f"no such stretch: from {clip.start or 0} to {clip.end} s")
    for location, unread in recordings.items():
        ordered = sorted(unread, key=lambda clip: clip.start or 0)
        next_starts = [*(clip.start or 0 for clip in ordered[1:]), math.inf]
        try:
            with decoding(location) as decoded:
                recording = _Recording(decoded)
                for clip, next_start in zip(ordered, next_starts, strict=True):
                    del unread[clip]
                    try:
                        yield clip, recording.read(clip, next_start)
                    except UnusableAudio as reason:
                        yield clip, reason
        except UnusableAudio as reason:
            yield from ((clip, reason) for clip in unread)


def reading_order(clip: Clip) -> tuple[str, float]:
    return clip.location, clip.start or 0


def is_seekable(location: str) -> bool:
    """Whether a clip can be read without decoding all that comes before it."""
    with suppress(UnusableAudio), decoding(location) as decoded:
        return decoded.seek is not None
    return False


def sections() -> Callable[[Clip], tuple[str, int]]:
    """Return a function that is equal for the clips that one worker should read in one pass.

    That is a whole recording, or some minutes of one that is seekable.
    """
    seekable = cache(is_seekable)

    def section(clip: Clip) -> tuple[str, int]:
        number = (clip.start or 0) // _SECTION_S
        return clip.location, int(number) if number > 0 and seekable(clip.location) else 0

    return section


class _Recording:
    """Decodes forwards only, and keeps the blocks that the next clip may overlap."""

    def __init__(self, decoded: Decoding) -> None:
        self._decoded, self._position = decoded, 0
        self._kept: list[tuple[int, Floats]] = []

    def read(self, clip: Clip, next_start: float) -> Audio:
        rate, start = self._decoded.sample_rate, clip.start or 0
        # Just past the limit, so that a clip that is too long is refused as such.
        end = min(clip.end or math.inf, start + MAX_DURATION_S + 1)
        blocks = self._between(round(start * rate), round(end * rate), next_start * rate - 1)
        if clip.channel is not None:
            blocks = (_channel(block, clip.channel) for block in blocks)
        if clip.start is None and clip.end is None:
            samples = read_whole(replace(self._decoded, blocks=blocks))
            return Audio(samples, rate, "; ".join(self._decoded.notes) or None)
        # Mixed as one block, since where the decoder cuts depends on the other clips.
        runs = (np.concatenate([*run]) for _, run in groupby(blocks, lambda block: block.shape[1]))
        samples = read_whole(replace(self._decoded, blocks=runs))
        if (length := self._position / rate) <= start:
            raise UnusableAudio(f"no such stretch: the recording ends at {length:.2f} s")
        is_cut = (clip.end or 0) > length + _ROUNDING_S
        note = f"truncated: the recording ends at {length:.2f} s" if is_cut else None
        return Audio(samples, rate, note)

    def _between(self, first: int, last: int, keep_from: float) -> Iterator[Floats]:
        self._kept = [(start, block) for start, block in self._kept if start + len(block) > first]
        if self._decoded.seek and first > self._position:
            self._position = self._decoded.seek(first)
        for start, block in chain(self._kept.copy(), self._decode(keep_from)):
            if start + len(block) > first:
                yield block[max(first - start, 0) : last - start]
            if start + len(block) >= last:
                return

    def _decode(self, keep_from: float) -> Iterator[tuple[int, Floats]]:
        for block in self._decoded.blocks:
            start, self._position = self._position, self._position + len(block)
            if self._position > keep_from:
                self._kept.append((start, block))
            yield start, block


def _channel(block: Floats, channel: int) -> Floats:
    if not 0 <= channel < block.shape[1]:
        raise UnusableAudio(f"no such channel: {channel}, of {block.shape[1]} counted from 0")
    return block[:, [channel]]
