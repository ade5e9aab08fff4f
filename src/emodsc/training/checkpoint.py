"""The state of an unfinished training, kept in the store, where DVC does not delete it."""

import pickle
import shutil
import time
from pathlib import Path
from typing import Any

import torch

from emodsc.core.files import replacing

EVERY_S = 10.0


class Checkpoint:
    def __init__(self, folder: Path, name: str) -> None:
        self._path = folder / f"{name}.pt"
        self._saved = time.monotonic()

    def load(self) -> dict[str, Any]:
        """One that is missing or damaged is empty: training again gives the same result."""
        try:
            return dict(torch.load(self._path, "cpu", weights_only=True))
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
            return {}

    def is_due(self) -> bool:
        return time.monotonic() - self._saved >= EVERY_S

    def save(self, state: dict[str, Any]) -> None:
        try:
            with replacing(self._path) as temporary, temporary.open("wb") as file:
                torch.save(state, file)
        except FileNotFoundError:
            # Another workspace has finished the same training, and cleared the folder.
            return
        self._saved = time.monotonic()


def clear_checkpoints(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
