"""An experiment's index file, which names its shards, and reading rows through it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from emodsc.audio.types import Floats
from emodsc.errors import EmodscError, require_version
from emodsc.files import read_json, write_json
from emodsc.store.shard import read_shard

VERSION = 1


@dataclass(frozen=True)
class Input:
    """One feature that a model takes."""

    name: str
    trim: dict[str, Any]
    feature: dict[str, Any]
    views: dict[str, list[str]]
    """Each view's shards, as paths from the workspace."""

    def load(self, root: Path, wanted: Sequence[tuple[str, str]]) -> Floats:
        """Return the values for each distinct (clip id, view), in that order."""
        places = {row: place for place, row in enumerate(wanted)}
        values = None
        for view in sorted({view for _, view in wanted}):
            for path in self.views.get(view, ()):
                shard = read_shard(root / path)
                if values is None:
                    values = np.empty((len(wanted), *shard.values.shape[1:]), np.float32)
                targets = np.array([places.pop((each, view), -1) for each in shard.clip_ids])
                values[targets[targets >= 0]] = shard.values[targets >= 0]
        if places or values is None:
            raise EmodscError(
                f"The shards of {self.name} lack {len(places):,} rows of the data set. "
                "Run `dvc repro` to bring them up to date."
            )
        return values


def write_index(path: Path, inputs: Sequence[Input]) -> None:
    write_json(path, {"version": VERSION, "inputs": [asdict(each) for each in inputs]})


def read_index(path: Path) -> list[Input]:
    index = read_json(path)
    require_version(path, index.get("version"), VERSION)
    return [Input(**each) for each in index["inputs"]]
