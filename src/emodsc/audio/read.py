"""Decoding a file to mono, and refusing one that cannot be used."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import soundfile
import xxhash

from emodsc.audio.types import Samples
from emodsc.errors import EmodscError

MIN_DURATION_S = 0.1
MAX_DURATION_S = 20 * 60
MIN_RATE_HZ, MAX_RATE_HZ = 4000, 384_000
MAX_PEAK = 16.0
LFS_POINTER = "Git LFS pointer"
_BLOCK_FRAMES = 1 << 20


class UnusableAudio(EmodscError):
    """The message is the catalog's reason: a kind, then perhaps a colon and details."""


def read_audio(location: str | os.PathLike[str]) -> tuple[Samples, int]:
    """Return the mono mix and its sample rate. The format is told by content, not by name."""
    with _opened(location) as file:
        return _read(file, file.frames), file.samplerate


def read_windows(
    location: str | os.PathLike[str], whole_up_to_s: float, window_s: float
) -> Iterator[tuple[int, Samples, int]]:
    """Yield each window's first sample, mono mix and rate. A short rest joins the last window."""
    with _opened(location) as file:
        rate = file.samplerate
        size = round(window_s * rate) if file.frames > whole_up_to_s * rate else file.frames
        count = max(round(file.frames / max(size, 1)), 1)
        for start in (number * size for number in range(count)):
            samples = _read(file, file.frames - start if start == (count - 1) * size else size)
            # A header may promise more than the file holds.
            if start and not len(samples):
                return
            yield start, samples, rate


@contextmanager
def _opened(location: str | os.PathLike[str]) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(os.fsencode(location) if os.name == "posix" else location) as file:
            if not MIN_RATE_HZ <= (rate := file.samplerate) <= MAX_RATE_HZ:
                raise UnusableAudio(f"unreadable: the header gives a sample rate of {rate} Hz")
            yield file
    except soundfile.LibsndfileError as error:
        raise UnusableAudio(_why_unreadable(location, error.error_string)) from None


def _read(file: soundfile.SoundFile, frames: int) -> Samples:
    if frames > MAX_DURATION_S * file.samplerate:
        raise UnusableAudio(f"too long: over {MAX_DURATION_S // 60} minutes")
    # The same values: numpy scales 16-bit samples faster than libsndfile does.
    kind, scale = ("int16", 2**-15) if file.subtype == "PCM_16" else ("float32", 1)
    blocks = [np.empty(0, np.float32)]
    while frames and len(block := file.read(min(frames, _BLOCK_FRAMES), kind)):
        blocks.append(to_mono(np.multiply(block, scale, dtype=np.float32)))
        frames -= len(block)
    return blocks[1] if len(blocks) == 2 else np.concatenate(blocks)


def to_mono(block: Samples) -> Samples:
    """Average the channels of (samples, channels) audio."""
    if block.ndim == 1:
        return block
    # Many times as fast as a mean over the short axis.
    mix: Samples = sum(block.T[1:], block.T[0]) / np.float32(block.shape[1])
    return mix


def check_audio(samples: Samples, sample_rate: int) -> None:
    """Raise `UnusableAudio` unless the clip has something to learn from."""
    if len(samples) < MIN_DURATION_S * sample_rate:
        raise UnusableAudio(f"too short: {len(samples)} samples, under {MIN_DURATION_S} s")
    low, high = float(samples.min()), float(samples.max())
    if not np.isfinite(high - low):
        raise UnusableAudio("not finite: it holds NaN or infinite samples")
    if low == high:
        raise UnusableAudio("silent")
    if max(high, -low) > MAX_PEAK:
        raise UnusableAudio(f"out of range: samples reach {max(high, -low):g}, and full scale is 1")


def audio_hash(samples: Samples, sample_rate: int) -> str:
    """Identify decoded audio, whatever its container and tags."""
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(samples).data, seed=sample_rate)


def _why_unreadable(location: str | os.PathLike[str], cause: str) -> str:
    try:
        with open(location, "rb") as file:
            start = file.read(64)
    except OSError as error:
        return f"unreadable: {error.strerror}"
    if start.startswith(b"version https://git-lfs"):
        return LFS_POINTER
    return f"unreadable: {cause.rstrip('.') if start else 'the file is empty'}"
