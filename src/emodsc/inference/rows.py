"""A data set's rows beside their features."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch

from emodsc.audio.types import Floats
from emodsc.augment.specaugment import SpecAugment
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import bits, placed
from emodsc.dataset.settings import ORIGINAL
from emodsc.inference.batches import Examples, Series, Table, as_input
from emodsc.inference.device import has_room
from emodsc.inference.standardise import by_speaker
from emodsc.store.index import Index
from emodsc.tasks.known import task_of

Load = Callable[[list[tuple[str, str]]], list[tuple[Floats | list[Floats], float]]]
"""From pairs of a clip's id and a stored view, to each input's values and its padding."""


class Rows:
    """The rows of some splits. Only the first has augmented views, unless split by view."""

    def __init__(
        self, dataset: Dataset, views: dict[str, dict[str, Any]], load: Load, splits: list[str]
    ) -> None:
        """`views` is as in an `Index`."""
        self.dataset, self.splits, augmented = dataset, splits, splits[0]
        self.task = task_of(dataset.classes, dataset.targets)
        # Folds and seeds share the inputs, which may have been copied to the device. A cached
        # method would refer to its own object, and keep gigabytes until the next collection.
        self._held: dict[tuple[int | None, torch.device], list[Table | Series]] = {}
        folds = dataset.folds
        rows = folds.clips.with_row_index("clip").with_columns(
            is_augmented=folds.ever_in(augmented)
        )
        rows = rows.filter(folds.ever_in(*splits)).with_columns(allowed=bits(*splits))
        if "view" not in rows.columns:
            # Masks are drawn only while training.
            names = [n for n, view in views.items() if augmented == "train" or not view["mask"]]
            copies = pl.DataFrame({"view": sorted(names)})
            rows = rows.join(copies, how="cross", maintain_order="left_right")
            is_original = pl.col("view") == ORIGINAL
            rows = rows.filter(pl.col("is_augmented") | is_original).with_columns(
                allowed=pl.when(is_original).then("allowed").otherwise(bits(augmented))
            )
        stored = {name: view["stored"] for name, view in views.items()}
        rows = rows.with_columns(stored=pl.col("view").replace_strict(stored))
        distinct = rows.select("clip_id", "stored").unique(maintain_order=True)
        self._values = load(distinct.rows())
        self._rows = rows.join(
            distinct.with_row_index("place"), on=["clip_id", "stored"], maintain_order="left"
        )
        self._masks = {n: SpecAugment(**view["mask"]) for n, view in views.items() if view["mask"]}

    @classmethod
    def of(cls, dataset: Dataset, index: Index, root: Path, splits: list[str]) -> "Rows":
        """With the values of the shards under `root` that `index` names."""
        return cls(
            dataset,
            index.views,
            lambda wanted: [(each.load(root, wanted), each.padding) for each in index.inputs],
            splits,
        )

    def standardised(self) -> "Rows":
        """Return them with each speaker's values standardised, view by view."""
        voices = self._rows.group_by(pl.coalesce("speaker", "corpus"), "stored")
        groups = voices.agg(pl.col("place").unique().sort())["place"].to_list()
        other = copy(self)
        other._values = [(by_speaker(values, groups), 0.0) for values, _ in self._values]
        other._held = {}
        return other

    def inputs(self, frames: int | None, device: torch.device) -> list[Table | Series]:
        """Return each input, with time series cut or padded to `frames` if that is given."""
        if (frames, device) not in self._held:
            self._held.clear()
            inputs = [as_input(values, frames, padding) for values, padding in self._values]
            fits = has_room(device, sum(each.nbytes for each in inputs))
            self._held[frames, device] = [e.held_on(device) if fits else e for e in inputs]
        return self._held[frames, device]

    def table(self, fold: int, *splits: str) -> pl.DataFrame:
        marks = self.dataset.folds.marks[fold][self._rows["clip"].to_numpy()]
        allowed = self._rows["allowed"].to_numpy().astype(np.uint8)
        return placed(self._rows, fold, marks & allowed & bits(*splits))

    def examples(self, inputs: list[Table | Series], fold: int, *splits: str) -> Examples:
        rows = self.table(fold, *splits)
        masks = {n: self._masks[view] for n, view in enumerate(rows["view"]) if view in self._masks}
        places = rows["place"].to_numpy().astype(np.int64)
        return Examples(inputs, places, self.task.encode(rows), masks)
