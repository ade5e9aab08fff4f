"""A data set's rows beside their features."""

from functools import lru_cache

import numpy as np
import polars as pl
import torch

from emodsc.augment.specaugment import SpecAugment
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import bits, placed
from emodsc.dataset.settings import ORIGINAL
from emodsc.inference.batches import Examples
from emodsc.inference.device import has_room
from emodsc.inference.inputs import Series, Table
from emodsc.pipeline.workspace import Workspace
from emodsc.store.index import Index


class Rows:
    """The rows of some splits. Only one of them has augmented views, unless split by view."""

    def __init__(
        self,
        workspace: Workspace,
        dataset: Dataset,
        index: Index,
        splits: list[str],
        *,
        augmented: str = "train",
    ) -> None:
        self.splits = splits
        # Folds and seeds share the inputs, which may have been copied to the device.
        self.inputs = lru_cache(1)(self._inputs)
        self._folds = folds = dataset.folds
        rows = folds.clips.with_row_index("clip").with_columns(
            is_augmented=folds.ever_in(augmented) & (augmented in splits)
        )
        rows = rows.filter(folds.ever_in(*splits)).with_columns(allowed=bits(*splits))
        if "view" not in rows.columns:
            # Masks are drawn only while training.
            names = [
                n for n, view in index.views.items() if augmented == "train" or not view["mask"]
            ]
            views = pl.DataFrame({"view": sorted(names)})
            rows = rows.join(views, how="cross", maintain_order="left_right")
            is_original = pl.col("view") == ORIGINAL
            rows = rows.filter(pl.col("is_augmented") | is_original).with_columns(
                allowed=pl.when(is_original).then("allowed").otherwise(bits(augmented))
            )
        stored = {name: view["stored"] for name, view in index.views.items()}
        rows = rows.with_columns(stored=pl.col("view").replace_strict(stored))
        distinct = rows.select("clip_id", "stored").unique(maintain_order=True)
        self._values = [each.load(workspace.root, distinct.rows()) for each in index.inputs]
        self._rows = rows.join(
            distinct.with_row_index("place"), on=["clip_id", "stored"], maintain_order="left"
        )
        self._classes, self._index = pl.Enum(dataset.classes), index
        self._masks = {
            n: SpecAugment(**view["mask"]) for n, view in index.views.items() if view["mask"]
        }

    def _inputs(self, frames: int | None, device: torch.device) -> list[Table | Series]:
        """Return each input, with time series cut or padded to `frames` if that is given."""
        inputs = [
            Series(values, frames, each.padding)
            if isinstance(values, list)
            else Table(torch.from_numpy(values))
            for each, values in zip(self._index.inputs, self._values, strict=True)
        ]
        if has_room(device, sum(each.nbytes for each in inputs)):
            return [each.held_on(device) for each in inputs]
        return inputs

    def table(self, fold: int, *splits: str) -> pl.DataFrame:
        marks = self._folds.marks[fold][self._rows["clip"].to_numpy()]
        allowed = self._rows["allowed"].to_numpy().astype(np.uint8)
        return placed(self._rows, fold, marks & allowed & bits(*splits))

    def examples(self, inputs: list[Table | Series], fold: int, *splits: str) -> Examples:
        rows = self.table(fold, *splits)
        labels = rows["label"].cast(self._classes).to_physical().to_list()
        masks = {n: self._masks[view] for n, view in enumerate(rows["view"]) if view in self._masks}
        places = rows["place"].to_numpy().astype(np.int64)
        return Examples(inputs, places, torch.tensor(labels, dtype=torch.int64), masks)
