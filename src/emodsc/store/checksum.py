"""A shard's name ends in the checksum of its bytes, so that any copy of it can be verified."""

from pathlib import Path

import xxhash

from emodsc.core.errors import EmodscError


class DamagedShard(EmodscError):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} is damaged or missing. Run `dvc repro` again to rebuild it."


def checksum(content: bytes | memoryview) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def stem_of(shard: Path) -> str:
    """Return the part of a shard's name that says which clips it holds."""
    return shard.stem.rpartition("-")[0]


def require_checksum(shard: Path, content: bytes | memoryview) -> None:
    if not shard.stem.endswith(f"-{checksum(content)}"):
        raise DamagedShard(shard)


def is_sound(shard: Path) -> bool:
    try:
        require_checksum(shard, shard.read_bytes())
    except (DamagedShard, FileNotFoundError):
        return False
    return True


def shards_in(folder: Path, depth: int = 0) -> list[Path]:
    found = folder.glob("*/" * depth + "*")
    return sorted(path for path in found if path.suffix in (".parquet", ".npz"))
