"""`emodsc cache`: the store's size, and removing damaged shards and all that is unused."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles, lock_folder, store_folder
from emodsc.store.repair import discard
from emodsc.store.shard import is_intact, shards_in


def sizes() -> tuple[Counter[str], Counter[str]]:
    """Return the bytes for each feature and each other folder, and those that are unused."""
    total, unused = Counter[str](), Counter[str]()
    for shard in _shards():
        feature = shard.parent.name.partition(".")[0]
        total[feature] += _size([shard])
        unused[feature] += _size([shard]) * _is_unused(shard)
    for folder in sorted(store_folder().glob("*/")):
        if folder.name != "shards" and (size := _size(folder.rglob("*"))):
            total[f"({folder.name})"] = size
    unused["(runs)"] = _size(_unused_runs())
    return total, unused


def verify(user: UserFiles) -> tuple[int, int]:
    """Remove the damaged shards. Return how many were read, and how many were damaged."""
    shards = _shards()
    damaged = [shard for shard in shards if not is_intact(shard)]
    for shard in damaged:
        discard(user, shard)
    return len(shards), len(damaged)


def prune() -> int:
    """Remove unused shards and runs, half-written shards and prepared encoders. Count bytes."""
    lock_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(lock_folder() / "prune"):
        for build in lock_folder().glob("build-*"):
            try:
                FileLock(build, timeout=0).acquire().lock.release()
            except Timeout:
                raise EmodscError("A run is using the store. Prune when it is done.") from None
            build.unlink(missing_ok=True)
        waste = [*filter(_is_unused, _shards()), *store_folder().glob("shards/*/.*.tmp")]
        waste += [*_unused_runs(), *store_folder().glob("encoders/prepared/*")]
        waste += store_folder().glob("plots/*.svg")
        freed = _size(waste)
        for path in waste:
            path.unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()
    return freed


def _shards() -> list[Path]:
    return shards_in(store_folder() / "shards", depth=1)


def _unused_runs() -> list[Path]:
    runs = store_folder().glob("runs/*/")
    unused = [run for run in runs if all(map(_is_unused, run.glob("*.safetensors")))]
    return [file for run in unused for file in run.iterdir()]


def _is_unused(file: Path) -> bool:
    """Workspaces and DVC's caches hold hard links; one that holds a copy puts the file back."""
    return file.stat().st_nlink == 1


def _size(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())
