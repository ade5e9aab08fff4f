"""Removing a damaged shard, from the store and from DVC's cache too."""

import hashlib
import logging
from pathlib import Path

from emodsc.core.folders import UserFiles, shard_folder
from emodsc.store.shard import is_intact

log = logging.getLogger(__name__)


def discard(user: UserFiles, damaged: Path) -> None:
    """Remove a damaged shard, and its twins in the store and in DVC's cache."""
    if not damaged.exists():
        return
    log.warning("%s is damaged, and will be rebuilt.", damaged.name)
    size = damaged.stat().st_size
    if (user.root / ".dvc").is_dir():
        _evict_from_dvc(user, size)
    damaged.unlink(missing_ok=True)
    if not is_intact(stored := in_store(damaged)):
        stored.unlink(missing_ok=True)


def in_store(shard: Path) -> Path:
    return shard_folder(shard.parent.name.rpartition("-")[2]) / shard.name


def _evict_from_dvc(user: UserFiles, size: int) -> None:
    """DVC trusts its cache, and would link the damaged object back over the rebuilt shard."""
    from dvc.repo import Repo

    with Repo(str(user.root)) as repo:
        cache = Path(repo.cache.local.path)
    for path in cache.glob("??/*"):
        if path.stat().st_size == size:
            md5 = hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
            if md5 != path.parent.name + path.stem:
                path.unlink()
