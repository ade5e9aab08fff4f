"""Where a corpus can be downloaded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class Login(NamedTuple):
    """The environment variables that hold the credentials."""

    user: str
    password: str
    token: str | None = None
    optional: bool = False
    """The site may serve without one. If it refuses, the run goes on without the corpus."""


class Batch(NamedTuple):
    """Single files, and the start of the SHA-256 of their SHA-256s in hexadecimal, joined."""

    names: list[str]
    checksum: str


@dataclass(frozen=True)
class Source:
    url: str
    """An archive; with `batches`, the folder of the single files."""
    megabytes: int
    """Roughly, to tell the user beforehand."""
    md5: str | None = None
    batches: Callable[[], list[Batch]] | None = None
    terms: str | None = None
    """What the owners ask of a user first."""
    login: Login | None = None
    drive: bool = False
    """Google Drive puts a page to confirm before a large file."""


def zenodo(record: int, file: str, megabytes: int, md5: str | None = None) -> Source:
    return Source(f"https://zenodo.org/records/{record}/files/{file}?download=1", megabytes, md5)


def drive(file_id: str, megabytes: int, terms: str) -> Source:
    url = f"https://drive.google.com/uc?id={file_id}"
    return Source(url, megabytes, terms=terms, drive=True)
