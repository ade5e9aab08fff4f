"""Gathering shards: those that the store has, and jobs for the others."""

import logging
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from filelock import FileLock

from emodsc.audio.clips import Clip, reading_order, sections
from emodsc.audio.types import Floats
from emodsc.core.files import link
from emodsc.core.folders import UserFiles, lock_folder, shard_folder
from emodsc.core.hashing import digest, rank
from emodsc.core.progress import Progress
from emodsc.core.workers import Runner
from emodsc.features.base import Feature
from emodsc.store.index import Input
from emodsc.store.job import ShardRequest, run_job
from emodsc.store.recipe import Recipe
from emodsc.store.repair import discard
from emodsc.store.rows import HashedClip
from emodsc.store.shard import VERSION, is_intact, peek_hashes, read_rows, shards_in, stem_of

log = logging.getLogger(__name__)

MAX_WEIGHT = 512
"""A clip weighs its seconds plus one, so a chunk holds some 75 clips of ordinary length."""
_NO_CORPUS = "loose"


def stored_rows(
    inputs: Sequence[Sequence[Recipe]],
    clips: Iterable[HashedClip],
    runner: Runner,
    device: str = "cpu",
) -> list[dict[tuple[str, str], Floats]]:
    """Given each feature's recipes, one for each view, return its rows by (audio hash, view).

    Rows come from any shard that has them. Only the others are computed, into new shards.
    """
    distinct = {clip.audio_hash: clip for clip in clips}
    recipes = {recipe.key: recipe for each in inputs for recipe in each}
    rows: dict[str, dict[str, Floats]] = {key: {} for key in recipes}

    def read_missing() -> list[HashedClip]:
        """Read the rows that the store now has, and return the clips that still lack one."""
        for key, found in rows.items():
            stored = read_rows(shards_in(shard_folder(key)), distinct.keys() - found.keys())
            found.update((audio_hash, values) for audio_hash, _, values in stored)
        return [clip for h, clip in distinct.items() if any(h not in e for e in rows.values())]

    with building(UserFiles()) as build:
        if missing := read_missing():
            for job, chunk in chunked(sorted(missing, key=lambda clip: reading_order(_clip(clip)))):
                for key, recipe in recipes.items():
                    if own := tuple(clip for clip in chunk if clip.audio_hash not in rows[key]):
                        build.request([recipe], _NO_CORPUS, job, own)
            build.run(runner, device)
            read_missing()
    return [{(h, r.view): rows[r.key][h] for r in each for h in distinct} for each in inputs]


def _clip(clip: HashedClip) -> Clip:
    return clip.source if isinstance(clip.source, Clip) else Clip("")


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
    """Compute the shards that are missing, and link all that are asked for into a folder."""

    def __init__(self, user: UserFiles) -> None:
        self._user = user
        self._folders: dict[str, ShardFolder] = {}
        self._shards: dict[tuple[str, str], Path | None] = {}
        self._jobs: dict[object, dict[bool, list[ShardRequest]]] = {}
        """Each job's requests, by whether they can use a GPU."""
        self._lacking: dict[str, Feature] = {}
        self._linked: set[Path] = set()

    def request(
        self, recipes: Iterable[Recipe], corpus: str, job: object, clips: tuple[HashedClip, ...]
    ) -> str:
        """Ask for some of a chunk's clips under each recipe, and return their shards' stem.

        Requests with the same `job` go to one worker, which decodes their recordings once.
        """
        stem = shard_stem(corpus, clips)
        for recipe in recipes:
            if (recipe.key, stem) in self._shards:
                continue
            if recipe.key not in self._folders:
                self._folders[recipe.key] = ShardFolder(recipe)
            found, damaged = self._folders[recipe.key].find(stem)
            for shard in damaged:
                discard(self._user, shard)
            self._shards[recipe.key, stem] = found
            if not found:
                folder = self._folders[recipe.key]
                if lacks_rows := folder.lacks_rows(clips):
                    self._lacking[repr(recipe.feature)] = recipe.feature
                on_device = lacks_rows and recipe.feature.uses_device
                requests = self._jobs.setdefault((corpus, job), {False: [], True: []})
                requests[on_device].append(folder.request(stem, clips))
        return stem

    @property
    def is_complete(self) -> bool:
        """Whether the store has every shard that was asked for so far."""
        return not self._jobs

    @property
    def uses_device(self) -> bool:
        """Whether a GPU would help with a row that has to be computed."""
        return any(feature.uses_device for feature in self._lacking.values())

    def run(self, runner: Runner, device: str = "cpu") -> int:
        """Write the missing shards, the largest job first, and return the rows computed.

        What runs on a GPU runs in this process, since each worker would load the weights onto it.
        """
        for feature in self._lacking.values():
            feature.prepare()
        if device == "cpu":
            pooled, here = [each[False] + each[True] for each in self._jobs.values()], []
        else:
            pooled, here = ([e[on] for e in self._jobs.values() if e[on]] for on in (False, True))
        if here:
            log.info("features: encoding on %s", device)
        pooled.sort(key=_size, reverse=True)
        progress, computed = Progress("features", sum(map(_size, pooled + here))), 0
        names = [job[0].stem for job in pooled]
        results = chain(
            runner(partial(run_job, device="cpu"), pooled, names) if pooled else (),
            (run_job(job, device) for job in here),
        )
        for job, done in zip(pooled + here, results, strict=True):
            self._shards.update({(path.parent.name, stem_of(path)): path for path in done.shards})
            computed += done.computed_rows
            progress.advance(_size(job))
        log.info("features: %s shards, %s rows computed", f"{len(self._shards):,}", f"{computed:,}")
        return computed

    def link_input(self, folder: str, recipes: Sequence[Recipe], stems: Sequence[str]) -> Input:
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


def _size(job: list[ShardRequest]) -> int:
    return sum(len(request.clips) for request in job)


def shard_stem(corpus: str, clips: Sequence[HashedClip]) -> str:
    return f"{corpus}-{digest(VERSION, [(clip.clip_id, clip.audio_hash) for clip in clips])[:16]}"


class ShardFolder:
    """The shards that the store holds for one recipe."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._folder = shard_folder(recipe.key)
        self._shards: dict[str, list[Path]] = {}
        for path in shards_in(self._folder):
            self._shards.setdefault(stem_of(path), []).append(path)

    def find(self, stem: str) -> tuple[Path | None, list[Path]]:
        """Return the intact shard of this name if there is one, and the damaged ones met."""
        damaged: list[Path] = []
        for path in self._shards.get(stem, ()):
            if not is_intact(path):
                damaged.append(path)
            elif peek_hashes(path):
                return path, damaged
        return None, damaged

    @cached_property
    def _shard_of(self) -> dict[str, Path]:
        """Of any corpus, since the same audio may come under another name, or as a stretch."""
        paths = chain.from_iterable(self._shards.values())
        return {audio_hash: path for path in paths for audio_hash in peek_hashes(path)}

    def lacks_rows(self, clips: Iterable[HashedClip]) -> bool:
        return any(clip.audio_hash not in self._shard_of for clip in clips)

    def request(self, stem: str, clips: tuple[HashedClip, ...]) -> ShardRequest:
        shard_of = self._shard_of
        reusable = {shard_of[clip.audio_hash] for clip in clips if clip.audio_hash in shard_of}
        return ShardRequest(self._recipe, clips, self._folder, stem, tuple(sorted(reusable)))


def chunked(clips: Sequence[HashedClip]) -> Iterator[tuple[object, Sequence[HashedClip]]]:
    """Yield each chunk's job and clips. The chunks of one section of a recording share a job."""
    sources, section = [*map(_clip, clips)], sections()
    goes_on = [bool(b.location) and a.location == b.location for a, b in pairwise(sources)]
    clip_ids, durations = [clip.clip_id for clip in clips], [clip.duration for clip in clips]
    for cut in chunks(clip_ids, durations, [False, *goes_on]):
        first = sources[cut.start]
        yield section(first) if first.location else cut.start, clips[cut]


def chunks(
    clip_ids: Sequence[str], durations: Sequence[float], goes_on: Sequence[bool] = ()
) -> Iterator[slice]:
    """Cut each run that is too heavy before its lowest-ranked clip, and yield the runs in order.

    A cut depends only on the clips near it, so a new clip changes its own chunk, and at times
    the neighbours. A clip that `goes_on` with a recording ranks last, so a chunk holds either
    whole recordings or a part of one.
    """
    drawn = np.array([rank("shard", clip_id) for clip_id in clip_ids], np.uint64)
    ranks = np.lexsort([drawn, np.resize(goes_on, len(drawn))]).argsort()
    weights = np.cumsum([0, *(round(seconds) + 1 for seconds in durations)])
    waiting = [(0, len(ranks))] if len(ranks) else []
    while waiting:
        start, stop = waiting.pop()
        if weights[stop] - weights[start] <= MAX_WEIGHT or stop - start == 1:
            yield slice(start, stop)
        else:
            cut = start + 1 + int(ranks[start + 1 : stop].argmin())
            waiting += [(cut, stop), (start, cut)]
