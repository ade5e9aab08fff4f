"""The shards that the store holds for one recipe."""

from collections.abc import Sequence
from pathlib import Path

from emodsc.core.folders import shard_folder
from emodsc.core.hashing import digest
from emodsc.store.checksum import is_sound, shards_in, stem_of
from emodsc.store.job import Order
from emodsc.store.recipe import Recipe
from emodsc.store.rows import Clip
from emodsc.store.shard import VERSION, peek_hashes


def shard_stem(corpus: str, clips: Sequence[Clip]) -> str:
    return f"{corpus}-{digest(VERSION, [(clip.clip_id, clip.audio_hash) for clip in clips])[:16]}"


class Shelf:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._folder = shard_folder(recipe.key)
        self._shards: dict[str, list[Path]] = {}
        for path in shards_in(self._folder):
            self._shards.setdefault(stem_of(path), []).append(path)
        self._homes: dict[str, dict[str, Path]] = {}

    def find(self, stem: str) -> tuple[Path | None, list[Path]]:
        """Return the sound shard of this name if there is one, and the damaged ones met."""
        damaged: list[Path] = []
        for path in self._shards.get(stem, ()):
            if not is_sound(path):
                damaged.append(path)
            elif peek_hashes(path):
                return path, damaged
        return None, damaged

    def order(self, corpus: str, stem: str, clips: tuple[Clip, ...]) -> Order:
        if corpus not in self._homes:
            self._homes[corpus] = {
                audio_hash: path
                for name, paths in self._shards.items()
                if name.rpartition("-")[0] == corpus
                for path in paths
                for audio_hash in peek_hashes(path)
            }
        homes = self._homes[corpus]
        donors = {homes[clip.audio_hash] for clip in clips if clip.audio_hash in homes}
        return Order(self._recipe, clips, self._folder, stem, tuple(sorted(donors)))
