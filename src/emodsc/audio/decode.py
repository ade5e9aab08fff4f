"""Decoding a file, block by block. The libraries tell its format by content, not by name."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import soundfile

from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError

if TYPE_CHECKING:
    from av import AudioFrame, Packet

MIN_RATE_HZ, MAX_RATE_HZ = 4000, 384_000
LFS_POINTER = "Git LFS pointer"
_BLOCK_FRAMES, _FILLER_FRAMES = 1 << 20, 4096
# libsndfile stops where these say that they end, which is wrong if they were piped or joined.
_COMPRESSED = {"FLAC", "MP3", "OGG"}
# FFmpeg works out the length of these from the first bit rate that it meets.
_GUESSED_LENGTH = {"mp3", "aac", "ac3", "amr"}
# What a program that writes to a pipe puts in a header, for a length that it does not know.
_UNKNOWN_BYTES = 0x7F00_0000

Location = str | os.PathLike[str]


class UnusableAudio(EmodscError):
    """The message is the catalog's reason: a kind, then perhaps a colon and details."""


@dataclass
class Decoding:
    sample_rate: int
    blocks: Iterator[Floats]
    """Each of shape (samples, channels)."""
    notes: list[str] = field(default_factory=list)
    """What is amiss with a file that can still be used. It is complete once the blocks are."""
    seek: Callable[[int], int] | None = None
    """Moves the next block to a sample, or to the end, and says where. None if that is inexact."""


@contextmanager
def decoding(location: Location) -> Iterator[Decoding]:
    with ExitStack() as opened:
        found = _plain(location, opened) or _by_ffmpeg(location, opened)
        if not MIN_RATE_HZ <= (rate := found.sample_rate) <= MAX_RATE_HZ:
            raise UnusableAudio(f"unreadable: the header gives a sample rate of {rate} Hz")
        yield found


def _plain(location: Location, opened: ExitStack) -> Decoding | None:
    """libsndfile opens an uncompressed file several times as fast as FFmpeg does."""
    name = os.fsencode(location) if os.name == "posix" else location
    try:
        file = opened.enter_context(soundfile.SoundFile(name))
    except (soundfile.LibsndfileError, TypeError):
        return None
    if file.format in _COMPRESSED or not file.frames:
        return None
    # The same values: numpy scales 16-bit samples faster than libsndfile does.
    kind, scale = ("int16", 2**-15) if file.subtype == "PCM_16" else ("float32", 1)
    position: int = 0

    def blocks() -> Iterator[Floats]:
        nonlocal position
        while count := min(file.frames - position, _BLOCK_FRAMES):
            position += count
            yield np.multiply(file.read(count, kind, always_2d=True), scale, dtype=np.float32)

    def seek(sample: int) -> int:
        nonlocal position
        if (position := min(sample, file.frames)) < file.frames:
            file.seek(position)
        return position

    sizes = re.search(r"(?:data|SSND|Size) *: (\d+) \(should be (\d+)\)", file.extra_info)
    promised, held = map(int, sizes.groups()) if sizes else (0, 0)
    notes = [_cut_short(held / promised)] if held < promised < _UNKNOWN_BYTES else []
    return Decoding(file.samplerate, blocks(), notes, seek if file.seekable() else None)


def _by_ffmpeg(location: Location, opened: ExitStack) -> Decoding:
    import av

    notes: list[str] = []
    try:
        # FFmpeg takes some names for addresses, and a playlist would have it open others.
        file = opened.enter_context(open(location, "rb"))  # noqa: SIM115
        options = {"protocol_whitelist": "none"}
        container = opened.enter_context(
            av.open(file, "r", None, options, metadata_errors="ignore")
        )
    except (av.FFmpegError, OSError):
        raise UnusableAudio(_why_unreadable(location, "not a known audio format")) from None
    if not container.streams.audio:
        raise UnusableAudio(_why_unreadable(location, "it has no sound track"))
    stream = container.streams.audio[0]
    is_known = container.format.name not in _GUESSED_LENGTH
    promised_s = float(is_known * (stream.duration or 0) * (stream.time_base or 0))
    frames = _frames(container.demux(stream), promised_s, notes)
    if (first := next(frames, None)) is None:
        raise UnusableAudio("too short: it holds no samples that can be decoded")
    rate = first.sample_rate
    blocks = _blocks(chain([first], frames), rate)
    return Decoding(rate, _without_filler(blocks, round(promised_s * rate)), notes)


def _frames(
    packets: Iterator["Packet[Any]"], promised_s: float, notes: list[str]
) -> Iterator["AudioFrame"]:
    import av

    seconds, lost = 0.0, 0
    try:
        for packet in packets:
            try:
                decoded: list[Any] = packet.decode()
            except av.FFmpegError:
                # Such as the tags between two files that were joined.
                decoded, lost = [], lost + 1
            seconds += sum(frame.samples / frame.sample_rate for frame in decoded)
            yield from decoded
    except av.FFmpegError:
        notes.append(f"damaged: it cannot be read past {seconds:.1f} s")
    if seconds < promised_s - 0.2:
        notes.append(_cut_short(seconds / promised_s))
    elif lost:
        notes.append(f"damaged: {lost:,} of its packets cannot be decoded")


def _without_filler(blocks: Iterator[Floats], promised: int) -> Iterator[Floats]:
    """An encoder fills its last frame. More than that is sound which the header leaves out."""
    last = next(blocks)
    for block in blocks:
        yield last
        last, promised = block, promised - len(last)
    yield last[:promised] if 0 < promised > len(last) - _FILLER_FRAMES else last


def _blocks(frames: Iterator["AudioFrame"], sample_rate: int) -> Iterator[Floats]:
    import av

    # Files that were joined may differ in rate and channels.
    for _, alike in groupby(frames, lambda f: (f.sample_rate, f.layout.name, f.format.name)):
        converter = av.AudioResampler("flt", rate=sample_rate, frame_size=1 << 16)
        for frame in chain(alike, [None]):
            for block in converter.resample(frame):
                yield np.asarray(block.to_ndarray(), np.float32).reshape(block.samples, -1)


def _cut_short(share: float) -> str:
    return f"truncated: it holds {int(100 * share)}% of what its header promises"


def _why_unreadable(location: Location, cause: str) -> str:
    try:
        with open(location, "rb") as file:
            start = file.read(64)
    except OSError as error:
        return f"unreadable: {error.strerror}"
    if start.startswith(b"version https://git-lfs"):
        return LFS_POINTER
    return f"unreadable: {cause if start else 'the file is empty'}"
