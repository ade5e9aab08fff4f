"""Keeping a workspace's shards, the store's and DVC's copies of them sound and in step."""

import hashlib
import logging
from pathlib import Path

from emodsc.files import link, read_json, write_json
from emodsc.store.checksum import is_sound, shards_in
from emodsc.workspace import Workspace, shard_folder

log = logging.getLogger(__name__)


def adopt_shards(workspace: Workspace) -> None:
    """Verify the shards under features/ that are new or touched, and put them in the store.

    DVC clears that folder before its stage runs, so pulled shards would be computed again.
    """
    record = workspace.root / ".dvc/tmp/emodsc-verified.json"
    before = read_json(record) if record.exists() else {}
    verified = {}
    for shard in shards_in(workspace.features, depth=2):
        stat = shard.stat()
        state = [stat.st_size, stat.st_mtime_ns, stat.st_ino]
        if before.get(str(shard)) != state and not is_sound(shard):
            discard(workspace, shard)
            continue
        verified[str(shard)] = state
        if not (stored := _in_store(shard)).exists():
            link(shard, stored)
    if verified != before:
        write_json(record, verified, indent=None)


def discard(workspace: Workspace, damaged: Path) -> None:
    """Remove a damaged shard, and its twins in the store and in DVC's cache."""
    if not damaged.exists():
        return
    log.warning("%s is damaged, and will be rebuilt.", damaged.name)
    size = damaged.stat().st_size
    if (workspace.root / ".dvc").is_dir():
        _evict_from_dvc(workspace, size)
    damaged.unlink(missing_ok=True)
    if not is_sound(stored := _in_store(damaged)):
        stored.unlink(missing_ok=True)


def _in_store(shard: Path) -> Path:
    return shard_folder(shard.parent.name.rpartition("-")[2]) / shard.name


def _evict_from_dvc(workspace: Workspace, size: int) -> None:
    """DVC trusts its cache, and would link the damaged object back over the rebuilt shard."""
    from dvc.repo import Repo

    with Repo(str(workspace.root)) as repo:
        cache = Path(repo.cache.local.path)
    for path in cache.glob("??/*"):
        if path.stat().st_size == size:
            md5 = hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
            if md5 != path.parent.name + path.stem:
                path.unlink()
