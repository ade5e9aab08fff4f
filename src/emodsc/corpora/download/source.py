"""What can be downloaded, and from where."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote


class Login(NamedTuple):
    """The environment variables that hold the credentials."""

    user: str
    password: str
    token: str | None = None
    optional: bool = False
    """The site may serve without one. If it refuses, the run may go on without the corpus."""


class Batch(NamedTuple):
    """Single files, and the start of the SHA-256 of their SHA-256s in hexadecimal, joined."""

    names: list[str]
    checksum: str


class Route(NamedTuple):
    """One place that serves a corpus."""

    url: str
    """An archive; a folder of the source's `batches` or `archives`; or a Dataverse server."""
    login: Login | None = None
    sha256: str | None = None
    """Of an archive that is packed differently from the other routes'."""
    dataverse_doi: str | None = None
    """The data set to list, and to fetch file by file under the listed MD5s."""


@dataclass(frozen=True)
class Source:
    routes: tuple[Route, ...]
    """Tried in turn."""
    megabytes: int
    """Roughly, to tell the user beforehand."""
    md5: str | None = None
    batches: Callable[[], list[Batch]] | None = None
    terms: str | None = None
    """What the owners ask of a user first."""
    archives: tuple[tuple[str, str], ...] = ()
    """The name and SHA-256 of each, if there are several."""
    contents: str | None = None
    """For an archive that is packed on request: the SHA-256 of its files' SHA-256s, sorted."""
    label_files: tuple[str, ...] = ()
    """The names of those files that `contents` covers besides the audio."""

    @property
    def login(self) -> Login | None:
        return next((route.login for route in self.routes if route.login), None)


@dataclass(frozen=True, kw_only=True)
class Collection:
    """Audio files under one name: the user's copy in data/raw, or else a download."""

    name: str
    files: int = 0
    """How many a whole copy has, if that is known."""
    licence: str = "not stated"
    citation: str = ""
    homepage: str = ""
    source: Source | None = None
    folder: str | None = None
    """Where it is, if not under data/raw."""
    example: str = ""
    """A file's name, for messages."""

    def count(self, files: Iterable[str]) -> int:
        """Return how many files these are, if some of them come twice at other depths."""
        return len({tuple(file.split("/")[-2:]) for file in files})


def zenodo(record: int, file: str, megabytes: int, md5: str | None = None) -> Source:
    routes = (
        Route(f"https://zenodo.org/records/{record}/files/{file}?download=1"),
        Route(f"https://zenodo.org/api/records/{record}/files/{file}/content"),
    )
    return Source(routes, megabytes, md5)


def drive(file_id: str, megabytes: int, terms: str) -> Source:
    # Without `confirm`, a large file is behind a page that warns of viruses.
    url = f"https://drive.usercontent.google.com/download?id={file_id}&export=download&confirm=t"
    return Source((Route(url),), megabytes, terms=terms)


def github_archive(repository: str, commit: str) -> Route:
    return Route(f"https://codeload.github.com/{repository}/zip/{commit}")


def github_lfs(repository: str, commit: str, path: str) -> str:
    """Return the address of Git LFS content. GitHub's raw address gives only a pointer to it."""
    return f"https://media.githubusercontent.com/media/{repository}/{commit}/{quote(path)}"


_ECHOTHIEF = "www.echothief.com/wp-content/uploads/{}/EchoThiefImpulseResponseLibrary.zip"
# Impulse responses of North American spaces.
ECHOTHIEF = Collection(
    name="echothief",
    files=115,
    licence="free to convolve with, not to pass on",
    citation="EchoThief Impulse Response Library",
    homepage="https://www.echothief.com/",
    source=Source(
        (
            Route(f"https://{_ECHOTHIEF.format('2024/07')}"),
            Route(f"http://{_ECHOTHIEF.format('2016/06')}"),
        ),
        megabytes=50,
    ),
)
