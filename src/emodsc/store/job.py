"""A worker's unit of work: the missing shards of one chunk of clips."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError
from emodsc.store.recipe import Recipe
from emodsc.store.rows import Clip, Views
from emodsc.store.shard import DamagedShard, Shard, read_shard, write_shard

_Rows = dict[str, tuple[str, Floats]]
"""The draw and the values for each audio hash."""


class ShardRequest(NamedTuple):
    """One shard to write."""

    recipe: Recipe
    clips: tuple[Clip, ...]
    folder: Path
    stem: str
    reusable_shards: tuple[Path, ...]
    """Shards of the same recipe that hold some of its rows."""


class JobResult(NamedTuple):
    shards: list[Path]
    computed_rows: int


def run_job(requests: list[ShardRequest]) -> JobResult:
    for request in requests:
        # A worker may be on another machine, or have started after an edit.
        if replace(request.recipe).key != request.folder.name:
            raise EmodscError(
                "A worker has other code or libraries than this run. Install the same versions "
                "everywhere, restart the workers, and run again."
            )
    known = [dict(_reused_rows(request)) for request in requests]
    needs: dict[tuple[Clip, Trim], list[tuple[Recipe, _Rows]]] = {}
    for request, rows in zip(requests, known, strict=True):
        for clip in request.clips:
            if clip.audio_hash not in rows:
                needs.setdefault((clip, request.recipe.trim), []).append((request.recipe, rows))
    for (clip, trim), wanted in needs.items():
        views = Views.read(clip, trim)
        for recipe, rows in wanted:
            values, draw = views.row(recipe.feature, recipe.view, recipe.steps)
            rows[clip.audio_hash] = json.dumps(draw), values
    shards = [_write(request, rows) for request, rows in zip(requests, known, strict=True)]
    return JobResult(shards, sum(map(len, needs.values())))


def _reused_rows(request: ShardRequest) -> Iterator[tuple[str, tuple[str, Floats]]]:
    wanted = {clip.audio_hash for clip in request.clips}
    for path in request.reusable_shards:
        with suppress(DamagedShard):
            shard = read_shard(path)
            for place, audio_hash in enumerate(shard.audio_hashes):
                if audio_hash in wanted:
                    yield audio_hash, (shard.draws[place], shard.values[place].copy("K"))


def _write(request: ShardRequest, rows: _Rows) -> Path:
    hashes = [clip.audio_hash for clip in request.clips]
    draws, values = zip(*(rows[audio_hash] for audio_hash in hashes), strict=True)
    clip_ids = [clip.clip_id for clip in request.clips]
    feature = request.recipe.feature
    if len({row.shape[:-1] if feature.series else row.shape for row in values}) > 1:
        raise EmodscError(
            f"{type(feature).__name__} gives clips different shapes. "
            "A feature of (bands, frames) needs `series = True`."
        )
    shard = Shard(clip_ids, hashes, list(draws), values)
    return write_shard(request.folder, request.stem, shard, series=feature.series)
