"""Cached features for use from Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError, suggest
from emodsc.dataset.dataset import Dataset
from emodsc.pipeline.workspace import Workspace
from emodsc.store.index import Index

if TYPE_CHECKING:
    from torch.utils.data import Dataset as TorchDataset


@dataclass(frozen=True)
class Features:
    clip_ids: list[str]
    values: Floats | list[Floats]
    """One array for a fixed-size feature; for a time series, a mapped (bands, frames) a clip."""
    labels: list[str] | None = None
    classes: list[str] | None = None

    def to_polars(self) -> pl.DataFrame:
        """A time series becomes a list of frames for each clip."""
        if isinstance(self.values, list):
            values = pl.Series([pl.Series(np.ascontiguousarray(row.T)) for row in self.values])
        else:
            values = pl.Series(self.values)
        labels = {"label": self.labels} if self.labels else {}
        return pl.DataFrame({"clip_id": self.clip_ids, **labels, "values": values})

    def to_torch(self) -> "TorchDataset[Any]":
        """Each item is (values, class number), or without labels (values, clip id)."""
        from emodsc.store.torch_dataset import FeatureDataset

        numbers = {name: number for number, name in enumerate(self.classes or ())}
        targets = [numbers[label] for label in self.labels] if self.labels else self.clip_ids
        return FeatureDataset(self.values, targets)


def load_features(
    folder: str | PathLike[str],
    feature: str | None = None,
    *,
    experiment: str | None = None,
    split: str | None = None,
    fold: int = 0,
    view: str = "original",
) -> Features:
    """Load what `emodsc extract` wrote to `folder`, or an experiment's rows in a workspace.

    `feature` and `experiment` may be left out where there is only one.
    """
    workspace = Workspace(Path(folder))
    index = Index.read(_index_file(workspace, experiment))
    inputs = {each.name: each for each in index.inputs}
    chosen = inputs[_choose("feature", feature, list(inputs))]
    _choose("view", view, list(chosen.shards))
    if index.dataset is None:
        if split or fold:
            raise EmodscError(f"{folder} is no workspace, so it has no splits or folds.")
        clip_ids = chosen.clip_ids(workspace.root, view)
        return Features(clip_ids, chosen.load(workspace.root, [(each, view) for each in clip_ids]))
    dataset = Dataset.read(workspace.dataset(index.dataset))
    rows = dataset.folds.rows(fold)
    rows = rows.filter(view=view) if "view" in rows else rows
    if not rows.height:
        raise EmodscError(f"The data set {index.dataset} has no fold {fold}.")
    if split:
        rows = rows.filter(split=_choose("split", split, rows["split"].unique().sort().to_list()))
    values = chosen.load(workspace.root, [(each, view) for each in rows["clip_id"]])
    return Features(rows["clip_id"].to_list(), values, rows["label"].to_list(), dataset.classes)


def _index_file(workspace: Workspace, experiment: str | None) -> Path:
    if (extracted := workspace.root / "index.json").exists() and not experiment:
        return extracted
    if not (names := sorted(path.stem for path in workspace.features.glob("index/*.json"))):
        raise EmodscError(f"{workspace.root} has no features. Run `dvc repro` or `emodsc extract`.")
    return workspace.index(_choose("experiment", experiment, names))


def _choose(kind: str, given: str | None, known: Sequence[str]) -> str:
    if given is None and len(known) > 1:
        raise EmodscError(f"Give `{kind}`: one of {', '.join(known)}.")
    if given is not None and given not in known:
        raise EmodscError(f"Unknown {kind} `{given}`. {suggest(given, known)}")
    return given or known[0]
