"""Putting the shards and runs that a workspace has pulled into the store."""

from emodsc.core.files import link, read_json, write_json
from emodsc.pipeline.workspace import Workspace
from emodsc.store.repair import discard, in_store
from emodsc.store.shard import is_intact, shards_in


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
        if before.get(str(shard)) != state and not is_intact(shard):
            discard(workspace, shard)
            continue
        verified[str(shard)] = state
        if not (stored := in_store(shard)).exists():
            link(shard, stored)
    if verified != before:
        write_json(record, verified, indent=None)
