"""Downloading one corpus. It appears in the store only once it is whole and checked."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
from filelock import FileLock

from emodsc.corpora.archives import unpack
from emodsc.corpora.base import Corpus
from emodsc.corpora.source import Batch
from emodsc.download import http
from emodsc.download.record import hash_files, read_record, record_path, write_record
from emodsc.download.state import login_advice, refusal_mark
from emodsc.errors import EmodscError
from emodsc.files import file_digest
from emodsc.hashing import digest
from emodsc.progress import Progress
from emodsc.workspace import download_folder

log = logging.getLogger(__name__)

Part = Callable[[], None]
_UNPACKED_PER_BYTE = 3
_CHECKSUM_TRIES = 2


def announce(corpora: Sequence[Corpus]) -> None:
    """Say what will be fetched, and refuse if the disk has no room for it."""
    sources = {corpus.name: corpus.source for corpus in corpora if corpus.source}
    if not sources:
        return
    folder = download_folder(corpora[0].name).parent
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        host = httpx.URL(source.url).host
        log.info("To download: %s, about %s MB, from %s", name, f"{source.megabytes:,}", host)
    # Archives are fetched one at a time, and each is deleted once unpacked.
    needed = max(each.megabytes for each in sources.values()) + sum(
        each.megabytes * (1 if each.batches else _UNPACKED_PER_BYTE) for each in sources.values()
    )
    begun = (path for name in sources for path in folder.glob(f"{name}.partial/**/*"))
    free = (shutil.disk_usage(folder).free + sum(path.stat().st_size for path in begun)) // 10**6
    room = f"Downloads need up to {needed:,} MB in {folder}, which has {free:,} MB free."
    if needed > free:
        raise EmodscError(f"{room} Make room, or set EMODSC_STORE to a folder on another disk.")
    log.info("%s", room)


@contextmanager
def downloading(corpus: Corpus) -> Iterator[list[Part]]:
    """Yield the parts still to fetch, which may run at once. Then check and keep the corpus."""
    folder = download_folder(corpus.name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            yield []
            return
        download = _Download(corpus)
        try:
            yield download.parts()
            download.keep(folder)
        except http.DownloadFailed as error:
            advice = login_advice(corpus) if isinstance(error, http.Refused) else ""
            raise EmodscError(
                f"{corpus.name}: the download failed: {error} {advice or 'Run again to go on.'} "
                f"Or set `corpora.{corpus.name}.mirror`, or put a copy at data/raw/{corpus.name}."
            ) from None
        finally:
            download.session.close()


class _Download:
    def __init__(self, corpus: Corpus) -> None:
        assert corpus.source is not None
        self._corpus, self._source = corpus, corpus.source
        self._work = download_folder(corpus.name).with_suffix(".partial")
        self._files = self._work / "files"
        self._progress = Progress(corpus.name, self._source.megabytes * 10**6)
        self._wants_login = False
        self.session = http.client(self._source.login)

    def parts(self) -> list[Part]:
        if self._source.batches:
            return [partial(self._fetch_batch, batch) for batch in self._source.batches()]
        return [self._fetch_archive]

    def _fetch_batch(self, batch: Batch) -> None:
        paths = [self._files / name for name in batch.names]
        for _ in range(_CHECKSUM_TRIES):
            for path in paths:
                if not path.exists():
                    self._fetch(f"{self._source.url.rstrip('/')}/{path.name}", path)
            joined = "".join(map(file_digest, paths))
            if hashlib.sha256(joined.encode()).hexdigest().startswith(batch.checksum):
                return
            for path in paths:
                path.unlink()
        raise http.DownloadFailed(f"{paths[0].name} to {paths[-1].name} have the wrong checksum.")

    def _fetch_archive(self) -> None:
        archive = self._work / f"{digest(self._source.url)}.archive"
        for _ in range(_CHECKSUM_TRIES):
            try:
                if not archive.exists():
                    self._fetch(self._source.url, archive)
            except (http.Refused, http.WebPage):
                login = self._source.login
                self._wants_login = bool(login and login.optional and not self.session.auth)
                if self._wants_login:
                    return
                raise
            if self._source.md5 in (None, found := file_digest(archive, "md5")):
                self._unpack(archive)
                return
            archive.unlink()
        raise http.DownloadFailed(f"the archive's MD5 checksum is {found}, not {self._source.md5}.")

    def _fetch(self, url: str, target: Path) -> None:
        try:
            http.fetch(self.session, url, target, self._progress.advance)
        except http.WebPage as page:
            if not self._source.drive:
                raise
            http.fetch(self.session, _confirmed(page), target, self._progress.advance)

    def _unpack(self, archive: Path) -> None:
        shutil.rmtree(self._files, ignore_errors=True)
        try:
            unpack(archive, self._files, shown="the archive")
        except EmodscError as error:
            shutil.rmtree(self._work)
            raise http.DownloadFailed(str(error)) from None

    def keep(self, folder: Path) -> None:
        corpus = self._corpus
        if self._wants_login:
            refusal_mark(corpus).touch()
            return
        hashes, first = hash_files(self._files), read_record(corpus.name)
        if (count := corpus.count(hashes)) < corpus.files:
            shutil.rmtree(self._work)
            raise http.DownloadFailed(f"it holds {count:,} of the {corpus.files:,} files.")
        checked = self._source.md5 or self._source.batches
        if not checked and (lost := set(first.values()) - set(hashes.values())):
            shutil.rmtree(self._work)
            raise http.DownloadFailed(
                f"{len(lost):,} files differ from those of the first download. "
                f"To accept the change, delete {record_path(corpus.name)}."
            )
        write_record(corpus.name, hashes)
        self._files.replace(folder)
        shutil.rmtree(self._work)
        refusal_mark(corpus).unlink(missing_ok=True)
        log.info("%s: %s files downloaded and checked", corpus.name, f"{count:,}")


def _confirmed(page: http.WebPage) -> str:
    from gdown.download import get_url_from_gdrive_confirmation
    from gdown.exceptions import FileURLRetrievalError

    try:
        return str(get_url_from_gdrive_confirmation(page.text))
    except FileURLRetrievalError as error:
        raise http.DownloadFailed(f"{page} Google Drive: {error}") from None
