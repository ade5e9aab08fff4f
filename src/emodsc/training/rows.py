"""A data set's rows beside their features."""

from dataclasses import dataclass

import polars as pl
import torch
from torch import Tensor

from emodsc.dataset.dataset import Dataset
from emodsc.dataset.settings import ORIGINAL
from emodsc.store.index import Input
from emodsc.workspace import Workspace


@dataclass(frozen=True)
class Examples:
    """Some rows of the inputs, which all folds share, and the class number of each."""

    inputs: list[Tensor]
    places: Tensor
    labels: Tensor

    def __len__(self) -> int:
        return len(self.places)

    def batch(self, chosen: Tensor, device: torch.device) -> list[Tensor]:
        return [each[self.places[chosen]].to(device) for each in self.inputs]


class Rows:
    """The rows of some splits. Only training rows have augmented views, unless split by view."""

    def __init__(
        self, workspace: Workspace, dataset: Dataset, inputs: list[Input], splits: list[str]
    ) -> None:
        rows = dataset.rows.filter(pl.col("split").is_in(splits))
        if "view" not in rows.columns:
            views = pl.DataFrame({"view": sorted(inputs[0].views)})
            rows = rows.join(views, how="cross", maintain_order="left_right")
            rows = rows.filter((pl.col("split") == "train") | (pl.col("view") == ORIGINAL))
        distinct = rows.select("clip_id", "view").unique(maintain_order=True)
        wanted = distinct.rows()
        self.inputs = [torch.from_numpy(each.load(workspace.root, wanted)) for each in inputs]
        self._rows = rows.join(
            distinct.with_row_index("place"), on=["clip_id", "view"], maintain_order="left"
        )
        self._classes = pl.Enum(dataset.classes)

    def table(self, fold: int, split: str) -> pl.DataFrame:
        return self._rows.filter(fold=fold, split=split)

    def examples(self, fold: int, split: str) -> Examples:
        rows = self.table(fold, split)
        numbers = rows["place"], rows["label"].cast(self._classes).to_physical()
        places, labels = (torch.tensor(each.cast(pl.Int64).to_numpy()) for each in numbers)
        return Examples(self.inputs, places, labels)
