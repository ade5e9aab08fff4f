"""Where a pinned encoder's files are: in a folder of the user's own, or on the Hub."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from emodsc.core.errors import EmodscError
from emodsc.features.encoders import folders, hub


class Source(NamedTuple):
    name: str
    revision: str

    @property
    def is_local(self) -> bool:
        return self.revision.startswith(folders.PREFIX)

    def folder(self) -> Path:
        """It holds config.json, but perhaps no weights yet."""
        return folders.find(*self) if self.is_local else hub.snapshot(*self)

    def weight_files(self) -> list[Path]:
        """Download them if need be."""
        files = folders.files_in(self.folder()) if self.is_local else hub.download(*self)
        return [file for file in files if file.suffix != ".json"]

    def require_none(self, missing: Sequence[str]) -> None:
        if missing:
            raise EmodscError(
                f"embedding: {self.name} lacks {len(missing)} weights (first: {min(missing)})."
            )


def layers_at(depth: float, layers: int) -> int:
    return max(round(depth * layers), 1)
