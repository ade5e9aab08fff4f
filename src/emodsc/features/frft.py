"""The discrete fractional Fourier transform of Candan, Kutay and Ozaktas (2000)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray


@cache
def hermite_basis(size: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return eigenvectors of the DFT as columns, and the Hermite order of each."""
    identity, places = np.eye(size), np.arange(size)
    commuting = np.diag(2 * np.cos(2 * np.pi * places / size))
    commuting += np.roll(identity, 1, axis=0) + np.roll(identity, -1, axis=0)
    vectors, orders = [], []
    # Even and odd vectors apart: diagonalised whole, the matrix can mix two of equal eigenvalue.
    for odd, columns in enumerate((places[: size // 2 + 1], places[1 : (size + 1) // 2])):
        span = identity[:, columns] + (-1) ** odd * identity[:, -columns]
        span /= np.linalg.norm(span, axis=0)
        vectors.append(span @ np.linalg.eigh(span.T @ commuting @ span)[1][:, ::-1])
        orders.append(2 * np.arange(len(columns)) + odd)
    return np.hstack(vectors), np.concatenate(orders)


def frft_matrix(size: int, order: float) -> NDArray[np.complex128]:
    """Order 1 is the unitary DFT."""
    vectors, orders = hermite_basis(size)
    return np.asarray((vectors * np.exp(-0.5j * np.pi * order * orders)) @ vectors.T)


def centred_places(length: int, size: int) -> NDArray[np.int64]:
    """Return where a frame's samples go among `size`.

    The transform rotates about index 0, so an uncentred frame would shift every frequency.
    """
    return (np.arange(length) - length // 2) % size


def sharpest_orders(
    frames: NDArray[np.complexfloating], size: int, orders: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Return for each frame the place in `orders` at which its transform is most peaked.

    The sum of fourth powers equals the ambiguity function's energy along a line through the
    origin. Frames must be analytic: for real ones, p and 2 - p tie.
    """
    vectors, hermite_orders = hermite_basis(size)
    basis = vectors.astype(np.float32)
    weights = basis[centred_places(frames.shape[1], size)].T @ frames.T.astype(np.complex64)
    weights /= np.abs(weights).max(axis=0) + np.float32(1e-20)
    peakedness = []
    for order in orders:
        turned = (
            weights * np.exp(-0.5j * np.pi * order * hermite_orders).astype(np.complex64)[:, None]
        )
        # Real and imaginary parts side by side make it a real product, at half the work.
        parts = (basis @ np.ascontiguousarray(turned).view(np.float32)) ** 2
        peakedness.append(((parts[:, ::2] + parts[:, 1::2]) ** 2).sum(axis=0))
    return np.asarray(np.argmax(peakedness, axis=0))
