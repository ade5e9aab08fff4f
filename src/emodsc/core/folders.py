"""Where the store and the user's own files are."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path


def store_folder() -> Path:
    """Return the folder that all of a user's workspaces and branches share."""
    chosen = os.environ.get("EMODSC_STORE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("emodsc")


def download_folder(corpus: str) -> Path:
    return store_folder() / "downloads" / corpus


def lock_folder() -> Path:
    return store_folder() / "locks"


def response_folder() -> Path:
    return store_folder() / "responses"


def shard_folder(recipe_key: str) -> Path:
    return store_folder() / "shards" / recipe_key


@dataclass(frozen=True)
class UserFiles:
    root: Path = field(default_factory=Path.cwd)

    @property
    def home(self) -> Path:
        """The folder with the user's own files: a queued experiment runs in a copy without them."""
        return Path(os.environ.get("DVC_ROOT", self.root))

    @property
    def raw(self) -> Path:
        return self.home / "data/raw"

    def user_file(self, path: str) -> Path:
        """Locate a file that the user has named."""
        here = self.root / Path(path).expanduser()
        return here if here.exists() else self.home / Path(path).expanduser()
