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
from emodsc.store.checksum import DamagedShard
from emodsc.store.recipe import Recipe
from emodsc.store.rows import Clip, Views
from emodsc.store.shard import Shard, read_shard, write_shard

_Rows = dict[str, tuple[str, Floats]]
"""The draw and the values for each audio hash."""


class Order(NamedTuple):
    """One shard to write."""

    recipe: Recipe
    clips: tuple[Clip, ...]
    folder: Path
    stem: str
    donors: tuple[Path, ...]
    """Shards of the same recipe that hold some of its rows."""


class Done(NamedTuple):
    shards: list[Path]
    computed_rows: int


def run_job(orders: list[Order]) -> Done:
    for order in orders:
        # A worker may be on another machine, or have started after an edit.
        if replace(order.recipe).key != order.folder.name:
            raise EmodscError(
                "A worker has other code or libraries than this run. Install the same versions "
                "everywhere, restart the workers, and run again."
            )
    known = [dict(_donated(order)) for order in orders]
    needs: dict[tuple[Clip, Trim], list[tuple[Recipe, _Rows]]] = {}
    for order, rows in zip(orders, known, strict=True):
        for clip in order.clips:
            if clip.audio_hash not in rows:
                needs.setdefault((clip, order.recipe.trim), []).append((order.recipe, rows))
    for (clip, trim), wanted in needs.items():
        views = Views.read(clip, trim)
        for recipe, rows in wanted:
            values, draw = views.row(recipe.feature, recipe.view, recipe.steps)
            rows[clip.audio_hash] = json.dumps(draw), values
    shards = [_write(order, rows) for order, rows in zip(orders, known, strict=True)]
    return Done(shards, sum(map(len, needs.values())))


def _donated(order: Order) -> Iterator[tuple[str, tuple[str, Floats]]]:
    wanted = {clip.audio_hash for clip in order.clips}
    for path in order.donors:
        with suppress(DamagedShard):
            shard = read_shard(path)
            for place, audio_hash in enumerate(shard.audio_hashes):
                if audio_hash in wanted:
                    yield audio_hash, (shard.draws[place], shard.values[place].copy("K"))


def _write(order: Order, rows: _Rows) -> Path:
    hashes = [clip.audio_hash for clip in order.clips]
    draws, values = zip(*(rows[audio_hash] for audio_hash in hashes), strict=True)
    clip_ids = [clip.clip_id for clip in order.clips]
    feature = order.recipe.feature
    if len({row.shape[:-1] if feature.series else row.shape for row in values}) > 1:
        raise EmodscError(
            f"{type(feature).__name__} gives clips different shapes. "
            "A feature of (bands, frames) needs `series = True`."
        )
    shard = Shard(clip_ids, hashes, list(draws), values)
    return write_shard(order.folder, order.stem, shard, series=feature.series)
