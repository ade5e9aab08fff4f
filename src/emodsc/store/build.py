"""Gathering shards: those that the store has, and jobs for the others."""

import logging
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from emodsc.core.files import link
from emodsc.core.folders import UserFiles, lock_folder
from emodsc.core.progress import Progress
from emodsc.core.workers import Runner
from emodsc.store.checksum import stem_of
from emodsc.store.index import Input
from emodsc.store.job import Order, run_job
from emodsc.store.recipe import Recipe
from emodsc.store.repair import discard
from emodsc.store.rows import Clip
from emodsc.store.shelf import Shelf, shard_stem

log = logging.getLogger(__name__)


@contextmanager
def building(user: UserFiles) -> Iterator["Build"]:
    """Hold a lock of this build's own, by which pruning knows to wait."""
    lock_folder().mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_folder() / f"build-{uuid.uuid4().hex}")
    with FileLock(lock_folder() / "prune"):
        lock.acquire()
    try:
        yield Build(user)
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


class Build:
    """Say what you `want`, `run` the jobs, then `publish` each input."""

    def __init__(self, user: UserFiles) -> None:
        self._user = user
        self._shelves: dict[str, Shelf] = {}
        self._shards: dict[tuple[str, str], Path | None] = {}
        self._jobs: dict[object, list[Order]] = {}
        self._linked: set[Path] = set()

    def want(
        self, recipes: Iterable[Recipe], corpus: str, chunk: int, clips: tuple[Clip, ...]
    ) -> str:
        """Ask for some of a chunk's clips under each recipe, and return their shards' stem."""
        stem = shard_stem(corpus, clips)
        for recipe in recipes:
            if (recipe.key, stem) in self._shards:
                continue
            if recipe.key not in self._shelves:
                self._shelves[recipe.key] = Shelf(recipe)
            found, damaged = self._shelves[recipe.key].find(stem)
            for shard in damaged:
                discard(self._user, shard)
            self._shards[recipe.key, stem] = found
            if not found:
                order = self._shelves[recipe.key].order(corpus, stem, clips)
                self._jobs.setdefault((corpus, chunk), []).append(order)
        return stem

    def run(self, runner: Runner) -> int:
        """Write the missing shards, the largest job first, and return the rows computed."""
        jobs = sorted(self._jobs.values(), key=_size, reverse=True)
        progress, computed = Progress("features", sum(map(_size, jobs))), 0
        for job, done in zip(jobs, runner(run_job, jobs, [j[0].stem for j in jobs]), strict=True):
            self._shards.update({(path.parent.name, stem_of(path)): path for path in done.shards})
            computed += done.computed_rows
            progress.advance(_size(job))
        log.info("features: %s shards, %s rows computed", f"{len(self._shards):,}", f"{computed:,}")
        return computed

    def publish(self, folder: str, recipes: Sequence[Recipe], stems: Sequence[str]) -> Input:
        """Link one feature's shards into `folder`, whose last part is the feature's name."""
        views: dict[str, list[str]] = {recipe.view: [] for recipe in recipes}
        for recipe in recipes:
            for stem in stems:
                shard = self._shards[recipe.key, stem]
                assert shard is not None
                views[recipe.view].append(f"{folder}/{recipe.view}-{recipe.key}/{shard.name}")
                if (target := self._user.root / views[recipe.view][-1]) not in self._linked:
                    link(shard, target)
                    self._linked.add(target)
        trim, feature = (recipes[0].describe()[part] for part in ("trim", "feature"))
        return Input(Path(folder).name, trim, feature, recipes[0].feature.padding, views)


def _size(job: list[Order]) -> int:
    return sum(len(order.clips) for order in job)
