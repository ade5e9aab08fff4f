"""The `features` stage: compute the shards that the store lacks, and link all into features/."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from emodsc.config.params import Params
from emodsc.dataset.catalog import read_catalog, usable
from emodsc.dataset.dataset import Dataset
from emodsc.errors import EmodscError, require_version
from emodsc.files import link, read_json
from emodsc.pipeline.locations import locate_clips
from emodsc.pipeline.plan import VERSION
from emodsc.progress import Progress
from emodsc.store.checksum import stem_of
from emodsc.store.chunks import chunks
from emodsc.store.index import Index, Input
from emodsc.store.job import Order, run_job
from emodsc.store.recipe import Recipe
from emodsc.store.rows import Clip
from emodsc.store.shelf import Shelf, shard_stem
from emodsc.store.upkeep import discard
from emodsc.workers import Runner
from emodsc.workspace import Workspace

log = logging.getLogger(__name__)


def build_features(workspace: Workspace, params: Params, run: Runner) -> int:
    """Return the number of rows that had to be computed."""
    build = _Build(workspace, params)
    jobs = build.jobs()
    sizes = [sum(len(order.clips) for order in job) for job in jobs]
    progress, computed = Progress("features", sum(sizes)), 0
    for size, done in zip(sizes, run(run_job, jobs, [job[0].stem for job in jobs]), strict=True):
        build.add(done.shards)
        computed += done.computed_rows
        progress.advance(size)
    log.info("features: %s shards, %s rows computed", f"{build.publish():,}", f"{computed:,}")
    return computed


class _Build:
    def __init__(self, workspace: Workspace, params: Params) -> None:
        self._workspace, self._params = workspace, params
        plan = read_json(workspace.plan)
        require_version(workspace.plan, plan["version"], VERSION)
        self._experiments: dict[str, Any] = plan["experiments"]
        self._recipes = {key: Recipe.create(given) for key, given in plan["recipes"].items()}
        if any(key != recipe.key for key, recipe in self._recipes.items()):
            raise EmodscError("The code has changed since the plan was made. Run `dvc repro`.")
        self._needs: dict[str, set[str]] = {}
        for experiment in self._experiments.values():
            keys = (key for each in experiment["inputs"] for key in each["recipes"])
            self._needs.setdefault(experiment["dataset"], set()).update(keys)
        self._stems: dict[str, list[str]] = {name: [] for name in self._needs}
        self._shards: dict[tuple[str, str], Path] = {}

    def jobs(self) -> list[list[Order]]:
        """Return the missing shards of each chunk, the largest job first."""
        shelves = {key: Shelf(recipe) for key, recipe in self._recipes.items()}
        jobs = []
        for corpus, subsets in self._chunks():
            orders: dict[tuple[str, str], Order] = {}
            for dataset, clips in subsets.items():
                stem = shard_stem(corpus, clips)
                self._stems[dataset].append(stem)
                for key in sorted(self._needs[dataset]):
                    if (key, stem) not in orders and not self._find(shelves[key], stem):
                        orders[key, stem] = shelves[key].order(corpus, stem, clips)
            if orders:
                jobs.append(list(orders.values()))
        return sorted(jobs, key=lambda job: -sum(len(order.clips) for order in job))

    def _find(self, shelf: Shelf, stem: str) -> bool:
        found, damaged = shelf.find(stem)
        for shard in damaged:
            discard(self._workspace, shard)
        self.add([found] if found else [])
        return found is not None

    def _chunks(self) -> Iterator[tuple[str, dict[str, tuple[Clip, ...]]]]:
        """Yield each chunk's corpus, and its clips in each data set's label scheme."""
        schemes = {n: Dataset.read(self._workspace.dataset(n)).label_map for n in self._needs}
        catalog = usable(read_catalog(self._workspace.catalog))
        for rows in catalog.sort("corpus", "speaker", "clip_id").partition_by("corpus"):
            corpus, labels = rows["corpus"][0], rows["source_label"].to_list()
            clips = locate_clips(self._workspace, self._params, rows)
            for run in chunks(rows["clip_id"].to_list(), rows["duration"].to_list()):
                pairs = list(zip(clips[run], labels[run], strict=True))
                subsets = {
                    name: tuple(clip for clip, label in pairs if label in scheme.get(corpus, ()))
                    for name, scheme in schemes.items()
                }
                yield corpus, {name: subset for name, subset in subsets.items() if subset}

    def add(self, shards: Iterable[Path]) -> None:
        self._shards.update({(shard.parent.name, stem_of(shard)): shard for shard in shards})

    def publish(self) -> int:
        """Link the shards into features/, write the index files, and return the shards' number."""
        linked: dict[str, Path] = {}
        for name, experiment in self._experiments.items():
            stems = self._stems[experiment["dataset"]]
            inputs = [self._input(each, stems, linked) for each in experiment["inputs"]]
            Index(inputs, experiment["views"]).write(self._workspace.index(name))
        self._workspace.features.mkdir(exist_ok=True)
        for path, shard in linked.items():
            link(shard, self._workspace.root / path)
        return len(linked)

    def _input(self, planned: dict[str, Any], stems: list[str], linked: dict[str, Path]) -> Input:
        views = {}
        for key in planned["recipes"]:
            view = self._recipes[key].view
            shards = [self._shards[key, stem] for stem in stems]
            paths = {f"features/{planned['name']}/{view}-{key}/{s.name}": s for s in shards}
            linked.update(paths)
            views[view] = list(paths)
        recipe = self._recipes[planned["recipes"][0]]
        trim, feature = (recipe.describe()[part] for part in ("trim", "feature"))
        return Input(planned["name"], trim, feature, recipe.feature.padding, views)
