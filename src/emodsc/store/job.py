"""A worker's unit of work: the missing shards of one chunk of clips, or of one long recording."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from emodsc.audio.clips import Audio
from emodsc.audio.trim import Trim
from emodsc.core.errors import EmodscError
from emodsc.features.base import Feature
from emodsc.store.recipe import Recipe
from emodsc.store.rows import HashedClip, Views, read_unchanged
from emodsc.store.shard import Shard, read_rows, write_shard

BATCH_S = 16
"""A batch holds at most this much audio, or else one clip. Its STFTs are all in memory at once."""
GPU_BATCH_S = 120


class ShardRequest(NamedTuple):
    """One shard to write."""

    recipe: Recipe
    clips: tuple[HashedClip, ...]
    folder: Path
    stem: str
    reusable_shards: tuple[Path, ...]
    """Shards of the same recipe that hold some of its rows."""


class JobResult(NamedTuple):
    shards: list[Path]
    computed_rows: int


def run_job(requests: list[ShardRequest], device: str) -> JobResult:
    for folder, recipe in {each.folder: each.recipe for each in requests}.items():
        # A worker may be on another machine, or have started after an edit.
        if replace(recipe).key != folder.name:
            raise EmodscError(
                "A worker has other code or libraries than this run. Install the same versions "
                "everywhere, restart the workers, and run again."
            )
    # By view, so that all features have had one before the next takes its place.
    writers = [_Writer(each) for each in sorted(requests, key=lambda each: each.recipe.view)]
    computed = sum(len(writer.missing) for writer in writers)
    clips = {key: clip for writer in writers for key, clip in writer.missing.items()}
    # One clip at a time stays in the processor's cache, so only a feature that asks gets more.
    methods = {type(each.recipe.feature).compute_batch for each in requests}
    batch_s = BATCH_S if device == "cpu" else GPU_BATCH_S
    most_s = 0 if methods == {Feature.compute_batch} else batch_s
    for batch in _batches(read_unchanged(clips.values()), most_s):
        views: dict[tuple[str, Trim], Views] = {}
        for writer in writers:
            trim = writer.request.recipe.trim
            wanted = [key for key in batch if key in writer.missing]
            views |= {
                (k, trim): Views.of(*batch[k], trim) for k in wanted if (k, trim) not in views
            }
            if wanted:
                writer.compute({key: views[key, trim] for key in wanted}, device)
    return JobResult([writer.path for writer in writers], computed)


def _batches(
    clips: Iterable[tuple[HashedClip, Audio]], most_s: float
) -> Iterator[dict[str, tuple[HashedClip, Audio]]]:
    batch: dict[str, tuple[HashedClip, Audio]] = {}
    for clip, audio in clips:
        if batch and sum(each.duration for each, _ in batch.values()) + clip.duration > most_s:
            yield batch
            batch = {}
        batch[clip.audio_hash] = clip, audio
    yield batch


class _Writer:
    """Gathers one shard's rows by audio hash, and writes it as soon as it has them all."""

    path: Path

    def __init__(self, request: ShardRequest) -> None:
        self.request, self.missing = request, {clip.audio_hash: clip for clip in request.clips}
        self._rows = {
            # A copy, or each row would keep its whole shard in memory.
            key: (draw, values.copy("K"))
            for key, draw, values in read_rows(request.reusable_shards, self.missing)
        }
        self._write_if_complete()

    def compute(self, batch: dict[str, Views], device: str) -> None:
        recipe = self.request.recipe
        rows = Views.rows([*batch.values()], recipe.feature, recipe.view, recipe.steps, device)
        for key, (values, draw) in zip(batch, rows, strict=True):
            self._rows[key] = json.dumps(draw), values
        self._write_if_complete()

    def _write_if_complete(self) -> None:
        self.missing = {key: clip for key, clip in self.missing.items() if key not in self._rows}
        if self.missing:
            return
        request, feature = self.request, self.request.recipe.feature
        hashes = [clip.audio_hash for clip in request.clips]
        draws, values = zip(*(self._rows[key] for key in hashes), strict=True)
        if len({row.shape[:-1] if feature.series else row.shape for row in values}) > 1:
            raise EmodscError(
                f"{type(feature).__name__} gives clips different shapes. "
                "A feature of (bands, frames) needs `series = True`."
            )
        shard = Shard([clip.clip_id for clip in request.clips], hashes, list(draws), values)
        self.path = write_shard(request.folder, request.stem, shard, series=feature.series)
        self._rows.clear()
