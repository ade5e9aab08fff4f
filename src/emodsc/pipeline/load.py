"""Cached features for use from Python."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError, suggest
from emodsc.core.folders import store_folder
from emodsc.dataset.catalog import STRETCH, has_stretches, read_catalog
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
    speakers: list[str | None] | None = None
    paths: list[str] | None = None
    """Each clip's recording. An archive counts as a folder."""
    targets: dict[str, list[float]] | None = None
    """For a data set of scales, each scale's ratings, in place of `labels` and `classes`."""
    stretches: dict[str, list[Any]] | None = None
    """Each clip's `start`, `end` and `channel` in its recording, unless all are whole files."""

    def to_polars(self) -> pl.DataFrame:
        """A time series becomes a list of frames for each clip."""
        if isinstance(self.values, list):
            values = pl.Series([pl.Series(np.ascontiguousarray(row.T)) for row in self.values])
        else:
            values = pl.Series(self.values)
        facts = {"path": self.paths, "speaker": self.speakers, "label": self.labels}
        known = {name: pl.Series(each, dtype=pl.String) for name, each in facts.items() if each}
        numbers = (self.stretches or {}) | (self.targets or {})
        return pl.DataFrame({"clip_id": self.clip_ids, **known, **numbers, "values": values})

    def to_torch(self) -> "TorchDataset[Any]":
        """Each item is the values, and the class's number, the ratings or else the clip's id."""
        from emodsc.store.torch_dataset import FeatureDataset

        if self.targets:
            return FeatureDataset(self.values, [*np.array([*self.targets.values()], np.float32).T])
        numbers = {name: number for number, name in enumerate(self.classes or ())}
        targets = [numbers[label] for label in self.labels] if self.labels else self.clip_ids
        return FeatureDataset(self.values, targets)


def load_features(
    folder: str | os.PathLike[str],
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
        clip_ids, values = chosen.load_all(workspace.root, view)
        files = [os.path.join(index.audio_folder or "", each) for each in clip_ids]
        return Features(clip_ids, values, paths=files)
    dataset = Dataset.read(workspace.dataset(index.dataset))
    rows = dataset.folds.rows(fold)
    rows = rows.filter(view=view) if "view" in rows else rows
    if not rows.height:
        raise EmodscError(f"The data set {index.dataset} has no fold {fold}.")
    if split:
        rows = rows.filter(split=_choose("split", split, rows["split"].unique().sort().to_list()))
    values = chosen.load(workspace.root, [(each, view) for each in rows["clip_id"]])
    clip_ids, labels, speakers = (rows[each].to_list() for each in ("clip_id", "label", "speaker"))
    paths, stretches = _places(workspace, rows["clip_id"])
    if targets := rows.select(dataset.targets).to_dict(as_series=False):
        return Features(clip_ids, values, None, None, speakers, paths, targets, stretches)
    return Features(clip_ids, values, labels, dataset.classes, speakers, paths, None, stretches)


def _places(
    workspace: Workspace, clip_ids: pl.Series
) -> tuple[list[str] | None, dict[str, list[Any]] | None]:
    """Return nothing if the catalog is behind the data set, as it can be after a partial pull."""
    if not workspace.catalog.exists():
        return None, None
    catalog = read_catalog(workspace.catalog)
    clips = clip_ids.to_frame().join(catalog, "clip_id", maintain_order="left")
    if clips.height < len(clip_ids):
        return None, None
    home, store = str(workspace.home.absolute()), str(store_folder())

    def located(path: str) -> str:
        own = os.path.join(home, os.path.expanduser(path))
        is_download = path.startswith("downloads/") and not os.path.exists(own)
        return os.path.join(store, path) if is_download else own

    stretches = clips.select(*STRETCH).to_dict(as_series=False) if has_stretches(catalog) else None
    return [*map(located, clips["path"])], stretches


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
