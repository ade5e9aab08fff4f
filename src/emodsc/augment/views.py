"""From the names under `augment` to the views that they stand for."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from emodsc.augment.base import Transform
from emodsc.augment.specaugment import SpecAugment
from emodsc.dataset.settings import ORIGINAL

MAX_CHAIN = 8


class View(NamedTuple):
    name: str
    """Such as `awgn`, `awgn.2` for its second copy, or `rir+specaugment`."""
    stored: str
    """The view whose rows it reads: itself, without any mask."""
    steps: tuple[Transform, ...] = ()
    mask: SpecAugment | None = None

    def describe(self) -> dict[str, Any]:
        """Return its entry in an index."""
        return {"stored": self.stored, "mask": self.mask and self.mask.model_dump()}


def expand(
    copies: Mapping[str, int], find: Callable[[str], Transform | SpecAugment]
) -> Iterator[View]:
    yield View(ORIGINAL, ORIGINAL)
    for chain, count in copies.items():
        names = [name.strip() for name in chain.split("+")]
        if len(names) > MAX_CHAIN:
            raise ValueError(f"a chain has more than the limit of {MAX_CHAIN} augmentations.")
        parts = list(map(find, names))
        mask = parts[-1] if isinstance(parts[-1], SpecAugment) else None
        steps = tuple(part for part in parts if isinstance(part, Transform))
        if len(steps) + bool(mask) < len(parts):
            raise ValueError(f"`{chain}`: specaugment masks the feature, so it must come last.")
        is_random = any(type(step).draw is not Transform.draw for step in steps)
        if count > 1 and not (is_random or mask):
            raise ValueError(f"`{chain}` draws nothing, so its copies would be identical. Give 1.")
        for copy in range(1, count + 1):
            number = f".{copy}" if copy > 1 else ""
            stored = "+".join(names[: len(steps)]) + (number if is_random else "")
            yield View("+".join(names) + number, stored or ORIGINAL, steps, mask)
