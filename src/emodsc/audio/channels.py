"""A recording's channels, as tracks to be heard apart."""

from collections.abc import Iterable, Iterator

import numpy as np

from emodsc.audio.decode import Location, decoding
from emodsc.audio.read import to_mono
from emodsc.audio.types import Floats

# Copies differ by what a codec adds, which in a moment of silence can be all that there is.
_ALIKE, _LEAST_S = 0.02, 30


def distinct_channels(location: Location) -> int:
    """Return the number of channels, or 1 if all are copies of the first, in either phase."""
    with decoding(location) as decoded:
        products, samples = np.zeros((1, 1)), 0
        for block in decoded.blocks:
            if samples and block.shape[1] != len(products):
                continue
            finite = np.nan_to_num(block).astype(float)
            products, samples = products + finite.T @ finite, samples + len(block)
            if len(products) == 1 or (
                samples > _LEAST_S * decoded.sample_rate and _differ(products)
            ):
                break
    return len(products) if _differ(products) else 1


def _differ(products: np.ndarray) -> bool:
    both = products[0, 0] + products.diagonal()
    return bool((both - 2 * np.abs(products[0]) > _ALIKE * both).any())


def as_tracks(blocks: Iterable[Floats], count: int) -> Iterator[Floats]:
    """Yield (samples, count). A block with another number of channels gives each track its mix."""
    for block in blocks:
        yield block if block.shape[1] == count else to_mono(block)[:, None].repeat(count, axis=1)
