"""MFCCs from a fractional Fourier transform, with first and second deltas."""

from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import Field, model_validator

from emodsc.audio.resample import fix_length
from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats, Samples
from emodsc.core.settings import require_order
from emodsc.features.base import Feature, SampleRate
from emodsc.features.frft import frft_matrix, sharpest_orders
from emodsc.features.mel_bands import triangles

ORDERS = np.linspace(0.8, 1.2, 41)
_BLOCK_FRAMES = 2048


class FrftMfcc(Feature):
    series = True

    sample_rate: SampleRate = 16_000
    order: float | Literal["adaptive"] = 1.03
    n_fft: int = Field(512, ge=16, le=2048)
    window_length: int = Field(320, ge=16)
    hop: int = Field(160, ge=16)
    pre_emphasis: float = Field(0.97, ge=0, le=1)
    bands: int = Field(26, ge=1, le=256)
    coefficients: int = Field(13, ge=1)

    @model_validator(mode="after")
    def _check(self) -> "FrftMfcc":
        require_order(self, "coefficients", "bands")
        return require_order(self, "window_length", "n_fft")

    def compute(self, signal: Signal) -> Floats:
        """Return (3 × coefficients, frames). A clip shorter than a frame is padded to one."""
        import scipy.fft

        samples = fix_length(signal.samples, max(len(signal.samples), self.window_length))
        emphasised = samples.copy()
        emphasised[1:] -= self.pre_emphasis * samples[:-1]
        frames = self._frames(emphasised)
        if self.order == "adaptive":
            chosen = self._chosen_orders(emphasised)
            energies = np.empty((len(frames), self.bands), np.float32)
            for place in np.unique(chosen):
                energies[chosen == place] = self._energies(frames[chosen == place], ORDERS[place])
        else:
            energies = np.concatenate(
                [self._energies(each, self.order) for each in _blocks(frames)]
            )
        logs = np.log(np.maximum(energies, 1e-10))
        cepstra = scipy.fft.dct(logs, norm="ortho")[:, : self.coefficients]
        first = deltas(cepstra)
        return np.hstack([cepstra, first, deltas(first)]).T

    def _frames(self, samples: NDArray[Any]) -> NDArray[Any]:
        return sliding_window_view(samples, self.window_length)[:: self.hop]

    def _chosen_orders(self, samples: Samples) -> NDArray[np.int64]:
        from scipy.signal import hilbert

        window = np.hamming(self.window_length).astype(np.float32)
        blocks = _blocks(self._frames(hilbert(samples)))
        return np.concatenate(
            [sharpest_orders(each * window, self.n_fft, ORDERS) for each in blocks]
        )

    def _energies(self, frames: Floats, order: float) -> Floats:
        even, odd = _half_matrices(self.n_fft, self.window_length, order)
        # The transform keeps even and odd parts apart, so each needs only half the samples.
        middle = self.window_length // 2
        later, earlier = np.zeros((2, len(frames), middle + 1), np.float32)
        window = np.hamming(self.window_length).astype(np.float32)
        np.multiply(
            frames[:, middle:], window[middle:], out=later[:, : self.window_length - middle]
        )
        np.multiply(frames[:, middle::-1], window[middle::-1], out=earlier)
        parts = (later + earlier) @ even
        parts += (later - earlier) @ odd
        parts *= parts
        bins = self.n_fft // 2 + 1
        filters = _triangles(self.sample_rate, self.n_fft, self.bands)
        return np.asarray((parts[:, :bins] + parts[:, bins:]) @ filters)


def deltas(values: Floats) -> Floats:
    """Return the slope over five frames of (frames, values), with the edges repeated."""
    padded = values[np.clip(np.arange(-2, len(values) + 2), 0, len(values) - 1)]
    return np.asarray((padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10)


def _blocks(frames: NDArray[Any]) -> list[NDArray[Any]]:
    return [frames[start : start + _BLOCK_FRAMES] for start in range(0, len(frames), _BLOCK_FRAMES)]


@cache
def _half_matrices(size: int, length: int, order: float) -> tuple[Floats, Floats]:
    """Map a frame's even and odd parts to the real, then the imaginary, parts of its bins."""
    matrix, steps = frft_matrix(size, order)[:, : size // 2 + 1], np.arange(length // 2 + 1)
    even, odd = ((matrix[steps] + sign * matrix[-steps]) / 2 for sign in (1, -1))
    # The middle sample is in both halves.
    even[0] /= 2
    return np.hstack([even.real, even.imag], dtype="f4"), np.hstack(
        [odd.real, odd.imag], dtype="f4"
    )


@cache
def _triangles(sample_rate: int, size: int, bands: int) -> Floats:
    mels = np.linspace(0, np.log10(1 + sample_rate / 2 / 700), bands + 2)
    return triangles(700 * (10**mels - 1), sample_rate, size).T.astype(np.float32)
