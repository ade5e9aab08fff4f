"""Reading a file as mono audio, whole or in windows, and refusing what cannot be used."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import xxhash

from emodsc.audio.decode import Decoding, Location, UnusableAudio, decoding
from emodsc.audio.types import Floats, Samples

MIN_DURATION_S = 0.1
MAX_DURATION_S = 20 * 60
MAX_PEAK = 16.0
# Unrelated channels keep half their power in the mix.
_CANCELLED = 0.1


def read_audio(location: Location) -> tuple[Samples, int]:
    """Return the mono mix and its sample rate."""
    with decoding(location) as decoded:
        return read_whole(decoded), decoded.sample_rate


def read_whole(decoded: Decoding) -> Samples:
    samples = _gather(map(to_mono, decoded.blocks), MAX_DURATION_S * decoded.sample_rate)
    if len(samples) > MAX_DURATION_S * decoded.sample_rate:
        raise UnusableAudio(f"too long: over {MAX_DURATION_S // 60} minutes")
    return samples


def read_windows(
    decoded: Decoding, whole_up_to_s: float, window_s: float
) -> Iterator[tuple[int, Samples]]:
    """Yield each window's first sample and its mono mix. A short rest joins the last window."""
    blocks, size = map(to_mono, decoded.blocks), round(window_s * decoded.sample_rate)
    start, rest = 0, _gather(blocks, whole_up_to_s * decoded.sample_rate)
    if len(rest) > whole_up_to_s * decoded.sample_rate:
        while len(rest := _gather(chain([rest], blocks), 1.5 * size)) > 1.5 * size:
            yield start, rest[:size]
            start, rest = start + size, rest[size:]
    yield start, rest


def _gather(blocks: Iterator[Samples], count: float) -> Samples:
    """Join blocks until there are more than `count` samples, or no more blocks."""
    taken = []
    for block in blocks:
        taken.append(block)
        if (count := count - len(block)) < 0:
            break
    return taken[0] if len(taken) == 1 else np.concatenate([np.empty(0, np.float32), *taken])


def to_mono(block: Floats) -> Samples:
    """Average the channels of (samples, channels) audio, turning any that would cancel."""
    if block.ndim == 1 or block.shape[1] == 1:
        return block.ravel()
    # Many times as fast as a mean over the short axis.
    mix: Samples = sum(block.T[1:], block.T[0]) / np.float32(block.shape[1])
    if mix.var() < _CANCELLED * np.vdot(block, block) / max(block.size, 1):
        products = np.cov(block.T, bias=True)
        signs = np.where(products[products.diagonal().argmax()] < 0, -1, 1)
        if (signs < 0).any() and mix.var() < _CANCELLED * products.diagonal().mean():
            return block @ (signs / len(signs)).astype(np.float32)
    return mix


def check_audio(samples: Samples, sample_rate: int) -> None:
    """Raise `UnusableAudio` unless the samples are a sound of some length."""
    check_length(samples, sample_rate)
    low, high = float(samples.min()), float(samples.max())
    if not np.isfinite(high - low):
        raise UnusableAudio("not finite: it holds NaN or infinite samples")
    if low == high:
        raise UnusableAudio("silent")
    if max(high, -low) > MAX_PEAK:
        raise UnusableAudio(f"out of range: samples reach {max(high, -low):g}, and full scale is 1")


def check_length(samples: Samples, sample_rate: int, when: str = "") -> None:
    if len(samples) < MIN_DURATION_S * sample_rate:
        raise UnusableAudio(f"too short: {len(samples)} samples{when}, under {MIN_DURATION_S} s")


def audio_hash(samples: Samples, sample_rate: int) -> str:
    """Identify decoded audio, whatever its container and tags."""
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(samples).data, seed=sample_rate)
