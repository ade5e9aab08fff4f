"""Where a workspace keeps what its stages write."""

from pathlib import Path

from emodsc.core.folders import UserFiles

TUNED_VERSION = 1


class Workspace(UserFiles):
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
