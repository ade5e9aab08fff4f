"""Unpacking ZIP and tar archives, and the audio in Parquet files, without trusting them."""

import io
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from filelock import FileLock

from emodsc.core.errors import EmodscError
from emodsc.core.files import replacing
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest
from emodsc.corpora.embedded import embedded_audio

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_UNPACKED_BYTES = 50 * 10**9
MAX_MEMBERS = 1_000_000


def unpacked(archive: Path) -> Path:
    """Return a folder in the store with the archive's files, unpacking it the first time."""
    stat = archive.stat()
    key = digest(str(archive.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    folder = store_folder() / "unpacked" / key
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                with replacing(folder) as temporary:
                    unpack(archive, temporary, shown=str(archive))
    return folder


def unpack(archive: Path, folder: Path, *, shown: str) -> None:
    """Write the archive's plain files under `folder`. Links and devices are never made."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for name, content in _members(archive, shown):
            target = folder / _inside(shown, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            with content, target.open("wb") as file:
                shutil.copyfileobj(content, file)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise EmodscError(
            f"{shown} is not a whole ZIP or tar file that can be read ({cause})."
        ) from None


def _members(archive: Path, shown: str) -> Iterator[tuple[str, IO[bytes]]]:
    # Neither library reads past a member's declared size, so the sizes can be believed.
    if archive.suffix.lower() == ".parquet":
        yield from _parquet_members(archive, shown)
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            files = [member for member in zipped.infolist() if not member.is_dir()]
            _check_size(shown, len(files), sum(member.file_size for member in files))
            for file in files:
                yield _name(file), zipped.open(file)
    else:
        with tarfile.open(archive) as tarred:
            size = 0
            for count, member in enumerate(tarred, 1):
                size += member.size
                _check_size(shown, count, size)
                if member.issym() or member.islnk():
                    _inside(shown, member.linkname)
                elif member.isfile() and (content := tarred.extractfile(member)):
                    yield member.name, content


def _parquet_members(archive: Path, shown: str) -> Iterator[tuple[str, IO[bytes]]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(archive, buffer_size=2**20, pre_buffer=False) as parquet:
            size = 0
            for name, content in embedded_audio(parquet):
                _check_size(shown, parquet.metadata.num_rows, size := size + len(content))
                yield name, io.BytesIO(content)
    except pa.ArrowException as error:
        raise EmodscError(f"{shown} is not a Parquet file that can be read: {error}") from None


def _name(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so, and they are then read as code page 437."""
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _check_size(shown: str, members: int, size: int) -> None:
    if members > MAX_MEMBERS or size > MAX_UNPACKED_BYTES:
        raise EmodscError(
            f"{shown} unpacks past the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB or "
            f"{MAX_MEMBERS:,} files. If you trust it, unpack it yourself."
        )


def _inside(shown: str, name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if PureWindowsPath(name).anchor or ".." in path.parts:
        raise EmodscError(f"{shown} is refused: {name!r} points outside its folder.")
    return path
