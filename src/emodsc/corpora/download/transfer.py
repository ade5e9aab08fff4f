"""Fetching a corpus by one route, as an archive or file by file, under its checksums."""

import hashlib
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
from pydantic import AliasPath, BaseModel, Field, ValidationError

from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest
from emodsc.core.hashing import digest
from emodsc.core.progress import Progress
from emodsc.corpora.archives import unpack
from emodsc.corpora.base import AUDIO_SUFFIXES
from emodsc.corpora.download import http
from emodsc.corpora.download.source import Batch, Collection, Route

Part = Callable[[], None]
_CHECKSUM_TRIES = 2
_FILES_A_PART = 100


class _DataFile(BaseModel):
    name: str = Field(validation_alias="label", pattern=r"^[^/\\:\x00]+$")
    id: int = Field(validation_alias=AliasPath("dataFile", "id"))
    md5: str = Field(validation_alias=AliasPath("dataFile", "md5"))


class _DataSet(BaseModel):
    """Dataverse's list of files."""

    files: list[_DataFile] = Field(validation_alias=AliasPath("data", "latestVersion", "files"))


class Transfer:
    """Once all its parts have run, `files` is whole. Until then, `work` keeps the gains."""

    def __init__(
        self, collection: Collection, route: Route, session: httpx.Client, work: Path
    ) -> None:
        assert collection.source is not None
        self._source, self._route, self._session, self._work = (
            collection.source,
            route,
            session,
            work,
        )
        self._progress = Progress(collection.name, collection.source.megabytes * 10**6)
        # Single files serve the next route and the next run too, so no archive may replace them.
        self.files = work / (
            "files" if collection.source.batches or route.dataverse_doi else "unpacked"
        )

    def parts(self) -> list[Part]:
        """Return the pieces of work, which may run at once."""
        if self._source.batches:
            return [partial(self._fetch_batch, batch) for batch in self._source.batches()]
        if self._route.dataverse_doi:
            listed = self._list_dataverse(self._route.dataverse_doi)
            starts = range(0, len(listed), _FILES_A_PART)
            return [partial(self._fetch_listed, listed[at : at + _FILES_A_PART]) for at in starts]
        return [self._fetch_archives]

    def _archives(self) -> dict[str, tuple[str, str | None]]:
        """Map each archive's address to the kind of its checksum, and the value."""
        route, source = self._route, self._source
        # With an MD5, a mirror has packed them anew as one.
        if source.archives and not source.md5:
            return {self._inside(name): ("sha256", sha256) for name, sha256 in source.archives}
        return {route.url: ("sha256", route.sha256) if route.sha256 else ("md5", source.md5)}

    def _inside(self, name: str) -> str:
        return f"{self._route.url.rstrip('/')}/{name}"

    def _archive(self, url: str) -> Path:
        return self._work / f"{digest(url)}.archive"

    def _fetch_archives(self) -> None:
        for url, checksum in self._archives().items():
            fault = partial(_wrong_digest, "the archive", self._archive(url), *checksum)
            self._fetch_checked({self._archive(url): url}, fault)
        shutil.rmtree(self.files, ignore_errors=True)
        try:
            for url in self._archives():
                unpack(self._archive(url), self.files, shown="the archive")
        except EmodscError as error:
            self.discard()
            raise http.DownloadFailed(str(error)) from None

    def _fetch_batch(self, batch: Batch) -> None:
        urls = {self.files / name: self._inside(name) for name in batch.names}

        def fault() -> str | None:
            joined = "".join(map(file_digest, urls))
            if hashlib.sha256(joined.encode()).hexdigest().startswith(batch.checksum):
                return None
            return f"{batch.names[0]} to {batch.names[-1]} have the wrong checksum."

        self._fetch_checked(urls, fault)

    def _list_dataverse(self, doi: str) -> list[_DataFile]:
        listing = self._work / "listing.json"
        self._fetch(f"{self._route.url}/api/datasets/:persistentId/?persistentId={doi}", listing)
        try:
            files = _DataSet.model_validate_json(listing.read_bytes()).files
        except ValidationError:
            raise http.DownloadFailed("its list of files lacks plain names, ids or MD5s.") from None
        return [file for file in files if file.name.lower().endswith(AUDIO_SUFFIXES)]

    def _fetch_listed(self, files: list[_DataFile]) -> None:
        for file in files:
            path, url = self.files / file.name, f"{self._route.url}/api/access/datafile/{file.id}"
            self._fetch_checked(
                {path: url}, partial(_wrong_digest, file.name, path, "md5", file.md5)
            )

    def _fetch_checked(self, urls: dict[Path, str], fault: Callable[[], str | None]) -> None:
        for _ in range(_CHECKSUM_TRIES):
            for path, url in urls.items():
                if not path.exists():
                    self._fetch(url, path)
            if not (found := fault()):
                return
            for path in urls:
                path.unlink()
        raise http.DownloadFailed(found)

    def _fetch(self, url: str, target: Path) -> None:
        http.fetch(self._session, url, target, self._progress.advance)

    def discard(self) -> None:
        """Remove what this route brought, so that the next run does not take it up."""
        shutil.rmtree(self.files, ignore_errors=True)
        for url in self._archives():
            self._archive(url).unlink(missing_ok=True)


def _wrong_digest(shown: str, path: Path, algorithm: str, expected: str | None) -> str | None:
    if not expected or (found := file_digest(path, algorithm)) == expected:
        return None
    return f"{shown}'s {algorithm.upper()} checksum is {found}, not {expected}."
