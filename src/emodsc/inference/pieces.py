"""From a recording to the pieces that get a row: utterances, windows or given turns."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from emodsc.audio.channels import as_tracks, distinct_channels
from emodsc.audio.clips import Audio, Clip, read_clips
from emodsc.audio.decode import Location, UnusableAudio, decoding
from emodsc.audio.read import check_audio, read_whole, read_windows
from emodsc.audio.speech import check_speech
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats, Samples
from emodsc.audio.utterances import PAUSE_S, Utterance, utterances
from emodsc.core.errors import EmodscError
from emodsc.inference.prediction import Prediction

if TYPE_CHECKING:
    from torch import Tensor

    from emodsc.corpora.turns import Turn

_SHORTEST_S = 0.4
# A slow, sad sentence can last 9 s, and stop for 1.5 s on its way.
_CLIP_S, _SENTENCE_S, _SENTENCE_PAUSE_S, _WHOLE_UP_TO_S = 5, 10, 1.5, 30
_SIDES = {"left": 0, "right": 1}


class Piece(NamedTuple):
    row: Prediction
    audio: Audio | None = None
    """None if the row has an error, and once there is an `output`."""
    voice: Hashable = None
    """The same for all pieces that are known to be one person's."""
    file: int = 0
    """Its file's place among those given."""
    output: "Tensor | None" = None


@dataclass(frozen=True)
class Cutting:
    trim: Trim
    channels: str | int = "mix"
    window_s: float | None = None
    pause_s: float | None = None

    def __post_init__(self) -> None:
        if self.window_s and not 0.5 <= self.window_s <= 600:
            raise EmodscError(f"The window is {self.window_s} s. Give 0.5 to 600, or 0 for none.")
        if self.pause_s is not None and not 0.2 <= self.pause_s <= 5:
            raise EmodscError(f"The pause is {self.pause_s} s. Give 0.2 to 5.")
        if not (self.channels in ("mix", "each", *_SIDES) or str(self.channels).isdecimal()):
            raise EmodscError(
                f"The channels are `{self.channels}`. Give mix, each, left, right, or a number."
            )

    def of_file(self, path: Location, turns: "Sequence[Turn] | None" = None) -> Iterator[Piece]:
        """Yield at least one piece, in any order."""
        try:
            count = 1 if self.channels == "mix" else distinct_channels(path)
            wanted = self._wanted(count)
            if turns is not None:
                yield from self._turns(path, turns, wanted)
            elif self.window_s is not None:
                yield from (
                    each for channel in wanted for each in self._windows(path, count, channel)
                )
            else:
                with decoding(path) as decoded:
                    tracks = as_tracks(decoded.blocks, count)
                    yield from self._utterances(str(path), tracks, decoded.sample_rate, wanted)
        except UnusableAudio as reason:
            yield Piece(Prediction(str(path), error=str(reason)))

    def of_stream(self, blocks: Iterator[Floats], rate: int) -> Iterator[Piece]:
        """The blocks are (samples, channels)."""
        if (first := next((each for each in blocks if each.size), None)) is not None:
            count = 1 if self.channels == "mix" else first.shape[1]
            found = utterances(
                as_tracks(chain([first], blocks), count), rate, self.pause_s or PAUSE_S
            )
            yield from self._spoken(None, found, rate, self._wanted(count))

    def _wanted(self, count: int) -> Sequence[int | None]:
        """A lone channel is the mix: it may hold any number of speakers."""
        if self.channels in ("mix", "each"):
            return [None] if count == 1 else range(count)
        if (channel := int(_SIDES.get(str(self.channels), self.channels))) >= count:
            raise UnusableAudio(
                f"no such channel: {channel}, of {count} that differ, counted from 0"
            )
        return [None if count == 1 else channel]

    def _windows(self, path: Location, count: int, channel: int | None) -> Iterator[Piece]:
        with decoding(path) as decoded:
            track = (each[:, channel or 0].copy() for each in as_tracks(decoded.blocks, count))
            one, size = replace(decoded, blocks=track), self.window_s
            for start, samples in read_windows(one, size, size) if size else [(0, read_whole(one))]:
                yield _piece(str(path), channel, start / one.sample_rate, samples, one.sample_rate)

    def _turns(
        self, path: Location, turns: "Sequence[Turn]", wanted: Sequence[int | None]
    ) -> Iterator[Piece]:
        speakers: dict[Clip, list[str | None]] = {}
        for (start, end, own), speaker in turns:
            if own is None or own in wanted or self.channels in ("mix", "each"):
                for channel in wanted if own is None else [own]:
                    clip = Clip(os.fspath(path), start, end, channel)
                    speakers.setdefault(clip, []).append(speaker)
        if not speakers:
            raise UnusableAudio("not in the segments")
        for clip, audio in read_clips(speakers):
            if isinstance(audio, Audio):
                piece = _piece(str(path), clip.channel, clip.start or 0, *audio[:2])
            else:
                piece = Piece(
                    Prediction(str(path), *clip[1:3], error=str(audio), channel=clip.channel)
                )
            for speaker in speakers[clip]:
                # `agent` or `SPEAKER_00` is someone else in the next recording.
                within = str(path) if clip.suffix else None
                voice = (within, clip.channel, speaker) if speaker else piece.voice
                yield Piece(replace(piece.row, speaker=speaker), piece.audio, voice)

    def _utterances(
        self, name: str, tracks: Iterator[Floats], rate: int, wanted: Sequence[int | None]
    ) -> Iterator[Piece]:
        head, length = [], 0

        def counted() -> Iterator[Floats]:
            nonlocal length
            for block in tracks:
                length += len(block)
                yield block

        for block in (blocks := counted()):
            head.append(block)
            if length > _WHOLE_UP_TO_S * rate:
                break
        found: Iterable[Utterance] = utterances(chain(head, blocks), rate, self.pause_s or PAUSE_S)
        if length <= _WHOLE_UP_TO_S * rate and None in wanted:
            is_clip = length <= _CLIP_S * rate and not self.pause_s
            if self._is_one(found := [] if is_clip else list(found), length / rate):
                yield _piece(name, None, 0, np.concatenate(head).ravel(), rate)
                return
        silent = set(wanted)
        for piece in self._spoken(name, found, rate, wanted):
            silent.discard(piece.row.channel)
            yield piece
        nothing = Prediction(name, 0.0, round(length / rate, 3), error="no speech")
        yield from (Piece(replace(nothing, channel=channel)) for channel in silent)

    def _is_one(self, found: Sequence[Utterance], seconds: float) -> bool:
        """Whether a short file is scored whole, as its like were in training."""
        if all(each.speech_s < _SHORTEST_S for each in found):
            return True
        if seconds <= _SENTENCE_S and not self.pause_s:
            return all(b.start - a.end < _SENTENCE_PAUSE_S for a, b in pairwise(found))
        return len(found) == 1 and seconds - (found[0].end - found[0].start) <= _CLIP_S

    def _spoken(
        self, name: str | None, found: Iterable[Utterance], rate: int, wanted: Sequence[int | None]
    ) -> Iterator[Piece]:
        for each in found:
            channel = None if None in wanted else each.channel
            if channel in wanted and self._may_be_speech(each.samples, rate):
                piece = _piece(name, channel, each.start, each.samples, rate)
                if each.speech_s < _SHORTEST_S:
                    piece = Piece(
                        replace(piece.row, error=f"too short: under {_SHORTEST_S} s of speech")
                    )
                yield piece

    def _may_be_speech(self, samples: Samples, rate: int) -> bool:
        """Tones and knocks get no row. Damaged audio does, with its reason."""
        try:
            check_audio(samples, rate)
            check_speech(self.trim.apply(samples, rate), rate)
        except UnusableAudio as reason:
            return str(reason).startswith(("not finite", "out of range"))
        return True


def _piece(
    name: str | None, channel: int | None, start: float, samples: Samples, rate: int
) -> Piece:
    times = (round(float(each), 3) for each in (start, start + len(samples) / rate))
    row = Prediction(name, next(times), next(times), channel=channel)
    return Piece(row, Audio(samples, rate), None if channel is None else (name, channel))
