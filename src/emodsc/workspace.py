"""Where a workspace and the store keep things."""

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
class Workspace:
    root: Path = field(default_factory=Path.cwd)

    @property
    def home(self) -> Path:
        """The folder with the user's own files: a queued experiment runs in a copy without them."""
        return Path(os.environ.get("DVC_ROOT", self.root))

    @property
    def raw(self) -> Path:
        return self.home / "data/raw"

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def catalog(self) -> Path:
        return self.root / "data/catalog.parquet"

    @property
    def plan(self) -> Path:
        return self.root / "data/plan.json"

    @property
    def features(self) -> Path:
        return self.root / "features"

    @property
    def card(self) -> Path:
        return self.root / "reports/data-card.html"

    @property
    def results_page(self) -> Path:
        return self.root / "reports/index.html"

    def source(self, stage: str, experiment: str = "") -> Path:
        return (self.root / "data/sources" / stage / experiment).with_suffix(".json")

    def result(self, experiment: str) -> Path:
        return self.root / "data/results" / f"{experiment}.json"

    def dataset(self, name: str) -> Path:
        return self.root / "data/datasets" / f"{name}.parquet"

    def index(self, experiment: str) -> Path:
        return self.features / "index" / f"{experiment}.json"

    def tuned(self, experiment: str) -> Path:
        return self.root / "data/tuned" / f"{experiment}.json"

    def model(self, experiment: str) -> Path:
        return self.root / "models" / experiment

    def report(self, experiment: str) -> Path:
        return self.root / "reports" / experiment

    def user_file(self, path: str) -> Path:
        """Locate a file that params.yaml names."""
        here = self.root / Path(path).expanduser()
        return here if here.exists() else self.home / Path(path).expanduser()
