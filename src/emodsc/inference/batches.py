"""Examples, and their batches: bucketed by length, masked, and loaded one step ahead."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from emodsc.audio.types import Floats
from emodsc.augment.specaugment import SpecAugment
from emodsc.core.hashing import rank
from emodsc.models.base import Shape
from emodsc.models.layers.frames import Frames, is_real

Places = NDArray[np.int64]


@dataclass(frozen=True)
class Table:
    """A fixed-size feature, in memory."""

    values: Tensor

    @property
    def shape(self) -> Shape:
        return tuple(self.values.shape[1:])

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def held_on(self, device: torch.device) -> "Table":
        return Table(self.values.to(device))

    def take(self, places: Places) -> Tensor:
        return self.values.index_select(0, torch.from_numpy(places).to(self.values.device))


class Series:
    """A time series, left in its memory-mapped shards."""

    def __init__(self, rows: Sequence[Floats], frames: int | None, padding: float) -> None:
        self.rows, self.frames, self.padding = [row[:, :frames] for row in rows], frames, padding
        self.lengths = np.array([row.shape[1] for row in self.rows])
        self.shape: Shape = (len(rows[0]), frames or 1)
        self.nbytes = sum(row.nbytes for row in self.rows)

    def held_on(self, device: torch.device) -> "Series":
        return _HeldSeries(self, device)

    def take(self, places: Places) -> Tensor | Frames:
        lengths = self.lengths[places]
        values = self._padded(places, self.frames or int(lengths.max())).mT
        return (
            values if self.frames else Frames(values, torch.tensor(lengths, device=values.device))
        )

    def _padded(self, places: Places, frames: int) -> Tensor:
        padded = np.empty((len(places), frames, self.shape[0]), np.float32)
        for clip, place in zip(padded, places, strict=True):
            clip[: self.lengths[place]] = self.rows[place].T
            clip[self.lengths[place] :] = self.padding
        return torch.from_numpy(padded)


class _HeldSeries(Series):
    """All frames in one tensor on the device, with a frame of padding last."""

    def __init__(self, series: Series, device: torch.device) -> None:
        super().__init__(series.rows, series.frames, series.padding)
        last = np.full((1, self.shape[0]), self.padding, np.float32)
        self._values = torch.from_numpy(np.concatenate([*(r.T for r in self.rows), last])).to(
            device
        )
        self._starts = self.lengths.cumsum() - self.lengths

    def _padded(self, places: Places, frames: int) -> Tensor:
        real = is_real(torch.from_numpy(self.lengths[places]), frames)
        wanted = torch.from_numpy(self._starts[places])[:, None] + torch.arange(frames)
        return self._values[wanted.where(real, -1).to(self._values.device)]


def as_input(values: Floats | list[Floats], frames: int | None, padding: float) -> Table | Series:
    """A list is a time series, to be cut or padded to `frames` if that is given."""
    if isinstance(values, list):
        return Series(values, frames, padding)
    return Table(torch.from_numpy(values))


Batch = list[Tensor | Frames]
T = TypeVar("T")

# Sorting more at once would pad less, but length follows emotion, and batches would too.
_BATCHES_PER_POOL = 8
# A batch of longer clips than this has fewer of them.
_FRAMES_PER_CLIP = 1000


@dataclass(frozen=True)
class Examples:
    """Some rows of the inputs, which all folds share, and the target of each."""

    inputs: Sequence[Table | Series]
    places: Places
    targets: Tensor
    masks: dict[int, SpecAugment] = field(default_factory=dict)
    """For the examples that are masked copies."""
    by_length: bool = True
    """Whether a batch of whole time series has clips of like length, to save padding."""

    def __len__(self) -> int:
        return len(self.places)

    def plan(self, size: int, rng: np.random.Generator | None = None) -> list[Places]:
        """Return the examples of each batch, shuffled if there is an `rng`."""
        order = rng.permutation(len(self)) if rng else np.arange(len(self))
        whole = [each for each in self.inputs if isinstance(each, Series) and not each.frames]
        lengths = whole[0].lengths[self.places] if whole else np.ones(len(self), np.int64)
        batches: list[Places] = []
        for pool in _cut(order, size * (_BATCHES_PER_POOL if self.by_length else 1)):
            pool = pool[np.argsort(-lengths[pool], kind="stable")]
            while len(pool):
                fitting = np.clip(size * _FRAMES_PER_CLIP // lengths[pool[0]], 1, size)
                batch, pool = pool[:fitting], pool[fitting:]
                # A step on the last clip or two is as long as any other, and upsets a network.
                if rng and batches and len(batch) < fitting / 4:
                    batch = np.concatenate([batches.pop(), batch])
                batches.append(batch)
        if rng and whole:
            return [batches[place] for place in rng.permutation(len(batches))]
        return batches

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
