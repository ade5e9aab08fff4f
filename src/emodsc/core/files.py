"""Writing files so that a reader sees the whole of one or none of it."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from emodsc.core.errors import EmodscError

_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    """polars and safetensors keep only the system's words, and torch only in an earlier error."""
    try:
        yield
    except EmodscError:
        raise
    except Exception as error:
        text = f"{error} {error.__context__}"
        if not (reason := next((each for each in _NO_ROOM if each in text), None)):
            raise
        real = folder.resolve()
        disk = next(each for each in (real, *real.parents) if os.path.ismount(each))
        raise EmodscError(
            f"Cannot write in {folder}, on the disk at {disk}: {reason}. Finished work is kept: "
            "make room, perhaps with `emodsc cache prune`, and run again."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file or folder, and rename it to `path` on success.

    Outputs are hard links into DVC's cache, so writing one in place would corrupt that too.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with naming_a_full_disk(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            temporary.replace(path)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        elif os.path.lexists(temporary):
            temporary.unlink()


def link(source: Path, target: Path) -> None:
    """Hard-link `source` at `target`, or copy it where the file systems allow no link."""
    with replacing(target) as temporary:
        try:
            os.link(source, temporary)
        except OSError:
            shutil.copyfile(source, temporary)


def write_json(path: Path, value: Any, *, indent: int | None = 2) -> None:
    with replacing(path) as temporary:
        text = json.dumps(value, indent=indent, allow_nan=False)
        temporary.write_text(text + "\n", encoding="utf-8")


def require_output(path: Path) -> Path:
    """Return the path of an earlier stage's output, which must exist."""
    if not path.exists():
        raise EmodscError(f"{path} is missing. Run `dvc repro`, or `dvc pull`, to get it.")
    return path


def read_json(path: Path) -> Any:
    return json.loads(require_output(path).read_bytes())


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    if not path.is_file():
        raise EmodscError(f"{path}: no such file.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def file_state(location: str) -> tuple[int, ...]:
    """Return what changes whenever the content may have. A broken link has no state."""
    try:
        stat = os.stat(location)
    except OSError:
        return ()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
