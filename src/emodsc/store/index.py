"""An experiment's index file, which names its shards, and reading rows through it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError, require_version
from emodsc.core.files import read_json, write_json
from emodsc.features.embedding import as_first_encoded
from emodsc.store.shard import read_shard

VERSION = 2


@dataclass(frozen=True)
class Input:
    """One feature that a model takes."""

    name: str
    trim: dict[str, Any]
    feature: dict[str, Any]
    padding: float
    shards: dict[str, list[str]]
    """Each stored view's, as paths from the workspace."""

    def load_all(self, root: Path, view: str) -> tuple[list[str], Floats | list[Floats]]:
        """Return the id and the values of every clip, in the shapes that `load` gives."""
        shards = [read_shard(root / path) for path in self.shards[view]]
        clip_ids = [each for shard in shards for each in shard.clip_ids]
        rows = [row for shard in shards for row in shard.values]
        return clip_ids, np.stack(rows) if isinstance(shards[0].values, np.ndarray) else rows

    def load(self, root: Path, wanted: Sequence[tuple[str, str]]) -> Floats | list[Floats]:
        """Return the values for each distinct (clip id, view), in that order.

        A fixed-size feature comes as one array; a time series as a list of views of its shards.
        """
        places = {row: place for place, row in enumerate(wanted)}
        values: Any = None
        for view in sorted({view for _, view in wanted}):
            for path in self.shards.get(view, ()):
                shard = read_shard(root / path)
                if values is None and isinstance(shard.values, np.ndarray):
                    values = np.empty((len(wanted), *shard.values.shape[1:]), np.float32)
                elif values is None:
                    values = [None] * len(wanted)
                for clip_id, row in zip(shard.clip_ids, shard.values, strict=True):
                    if (place := places.pop((clip_id, view), None)) is not None:
                        values[place] = row
        if places:
            raise EmodscError(
                f"The shards of {self.name} lack {len(places):,} rows of the data set. "
                "Run `dvc repro` to bring them up to date."
            )
        loaded: Floats | list[Floats] = values
        return loaded


@dataclass(frozen=True)
class Index:
    inputs: list[Input]
    views: dict[str, dict[str, Any]]
    """For each view, the `stored` one whose rows it reads, and the settings of its `mask`."""
    dataset: str | None
    audio_folder: str | None = None
    """The folder that `emodsc extract` read, in which a clip's id is its path."""

    def write(self, path: Path) -> None:
        write_json(path, {"version": VERSION, **asdict(self)})

    @classmethod
    def read(cls, path: Path) -> "Index":
        index = read_json(path)
        again = "run `dvc repro` in a workspace, or else `emodsc extract` into a new folder"
        require_version(path, index.get("version"), 1, VERSION, rebuild=again)
        for each in index["inputs"] if index["version"] == 1 else ():
            each["feature"] = as_first_encoded(each["feature"])
        inputs = [Input(**each) for each in index["inputs"]]
        return cls(inputs, index["views"], index["dataset"], index.get("audio_folder"))
