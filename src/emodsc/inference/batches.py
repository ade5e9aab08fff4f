"""Examples, and their batches: bucketed by length, masked, and loaded one step ahead."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from emodsc.augment.specaugment import SpecAugment
from emodsc.core.hashing import rank
from emodsc.inference.inputs import Places, Series, Table
from emodsc.models.layers.frames import Frames

Batch = list[Tensor | Frames]
T = TypeVar("T")

# Sorting more at once would pad less, but length follows emotion, and batches would too.
_BATCHES_PER_POOL = 8
# A batch of longer clips than this has fewer of them.
_FRAMES_PER_CLIP = 1000


@dataclass(frozen=True)
class Examples:
    """Some rows of the inputs, which all folds share, and the class number of each."""

    inputs: Sequence[Table | Series]
    places: Places
    labels: Tensor
    masks: dict[int, SpecAugment] = field(default_factory=dict)
    """For the examples that are masked copies."""

    def __len__(self) -> int:
        return len(self.places)

    def plan(self, size: int, rng: np.random.Generator | None = None) -> list[Places]:
        """Return the examples of each batch, shuffled if there is an `rng`."""
        order = rng.permutation(len(self)) if rng else np.arange(len(self))
        whole = [each for each in self.inputs if isinstance(each, Series) and not each.frames]
        if not whole:
            batches = _cut(order, size)
            # A step on the last clip or two is as long as any other, and upsets a network.
            if rng and len(batches) > 1 and len(batches[-1]) < size / 4:
                batches[-2:] = [np.concatenate(batches[-2:])]
            return batches
        lengths = whole[0].lengths[self.places]
        batches = []
        for pool in _cut(order, size * _BATCHES_PER_POOL):
            pool = pool[np.argsort(-lengths[pool], kind="stable")]
            while len(pool):
                fitting = np.clip(size * _FRAMES_PER_CLIP // lengths[pool[0]], 1, size)
                batches.append(pool[:fitting])
                pool = pool[fitting:]
        return [batches[place] for place in rng.permutation(len(batches))] if rng else batches

    def take(self, chosen: Places) -> Batch:
        return [each.take(self.places[chosen]) for each in self.inputs]

    def take_masked(self, chosen: Places, means: Sequence[Tensor], seed: int) -> Batch:
        """A hidden cell gets its training mean, which standardising turns into zero."""
        batch = self.take(chosen)
        for row, example in enumerate(chosen.tolist()):
            if masker := self.masks.get(example):
                rng = np.random.default_rng(rank(masker.seed, seed, example))
                for each, mean in zip(batch, means, strict=True):
                    clip = each[row] if isinstance(each, Tensor) else each.clip(row)
                    hidden = masker.mask(rng, len(clip), clip[0].numel()).reshape(clip.shape)
                    clip[...] = mean.to(clip.device).where(clip.new_tensor(hidden) > 0, clip)
        return batch


def _cut(order: Places, size: int) -> list[Places]:
    return [order[start : start + size] for start in range(0, len(order), size)]


def loaded(
    plan: Iterable[Places], take: Callable[[Places], Batch], device: torch.device
) -> Iterator[Batch]:
    """Yield each batch on the device, while a thread gathers the next."""

    def load(chosen: Places) -> Batch:
        batch = take(chosen)
        if device.type == "cuda":
            batch = [each if each.device.type == "cuda" else each.pin_memory() for each in batch]
        return batch

    with ThreadPoolExecutor(1) as loader:
        for ready in _one_ahead(loader.submit(load, chosen) for chosen in plan):
            yield [each.to(device, non_blocking=device.type == "cuda") for each in ready.result()]


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    waiting: list[T] = []
    for item in items:
        yield from waiting
        waiting = [item]
    yield from waiting


class Passes:
    """The unmasked batches, in a new order on each pass."""

    def __init__(self, examples: Examples, size: int, seed: int, device: torch.device) -> None:
        self._examples, self._size, self._device = examples, size, device
        self._seeds = (rank(seed, "pass", number) for number in count())

    def __iter__(self) -> Iterator[Batch]:
        plan = self._examples.plan(self._size, np.random.default_rng(next(self._seeds)))
        return loaded(plan, self._examples.take, self._device)
