"""Downloading one collection. It appears in the store only once it is whole and checked."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx
from filelock import FileLock

from emodsc.core.errors import EmodscError
from emodsc.core.files import naming_a_full_disk
from emodsc.core.folders import download_folder
from emodsc.corpora.download import http
from emodsc.corpora.download.source import Collection, Route
from emodsc.corpora.download.state import (
    Hashes,
    hash_files,
    login_advice,
    read_record,
    record_path,
    refusal_mark,
    write_record,
)
from emodsc.corpora.download.transfer import Part, Transfer

log = logging.getLogger(__name__)

_UNPACKED_PER_BYTE = 3


def announce(collections: Sequence[Collection]) -> None:
    """Say what will be fetched, and refuse if the disk has no room for it."""
    sources = {
        collection.name: collection.source for collection in collections if collection.source
    }
    if not sources:
        return
    folder = download_folder(collections[0].name).parent
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        host = _host(source.routes[0])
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


def download_collection(collection: Collection, run_parts: Callable[[list[Part]], None]) -> None:
    """Fetch the corpus by the first of its routes that gives all of it.

    `run_parts` may run the parts at once. It starts no more after one fails, and raises its error.
    """
    assert collection.source is not None
    folder = download_folder(collection.name)
    work = folder.with_suffix(".partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            return
        failures: dict[Route, http.DownloadFailed] = {}
        for route in collection.source.routes:
            if failures:
                last = _causes(failures)[-1]
                log.warning(
                    "%s: %s Trying the next route, at %s.", collection.name, last, _host(route)
                )
            with http.client(route.login) as session, naming_a_full_disk(folder.parent):
                transfer = Transfer(collection, route, session, work)
                try:
                    run_parts(transfer.parts())
                    _keep(collection, transfer)
                except http.DownloadFailed as error:
                    failures[route] = error
                else:
                    shutil.rmtree(work)
                    return
        _give_up(collection, failures)


def _keep(collection: Collection, transfer: Transfer) -> None:
    hashes = hash_files(transfer.files) if transfer.files.exists() else {}
    if fault := _content_fault(collection, hashes, transfer.files):
        transfer.discard()
        raise http.DownloadFailed(fault)
    write_record(collection.name, hashes)
    transfer.files.replace(download_folder(collection.name))
    refusal_mark(collection).unlink(missing_ok=True)
    log.info(
        "%s: %s files downloaded and checked", collection.name, f"{collection.count(hashes):,}"
    )


def _content_fault(collection: Collection, hashes: Hashes, folder: Path) -> str | None:
    source = collection.source
    assert source is not None
    if (count := collection.count(hashes)) < collection.files:
        return f"it holds {count:,} of the {collection.files:,} files."
    if source.md5 or source.batches or source.archives:
        return None
    if source.contents:
        covered = [*hashes.values(), *hash_files(folder, source.label_files).values()]
        found = hashlib.sha256("".join(sorted(covered)).encode()).hexdigest()
        return None if found == source.contents else "its files have the wrong checksum."
    # Routes differ in their folders and in the extras that they hold.
    first = {sha for path, sha in read_record(collection.name).items() if collection.count([path])}
    if lost := first - set(hashes.values()):
        return (
            f"{len(lost):,} files differ from those of the first download. "
            f"To accept the change, delete {record_path(collection.name)}."
        )
    return None


def _give_up(collection: Collection, failures: dict[Route, http.DownloadFailed]) -> None:
    """Raise each route's cause, unless the run may go on while the corpus waits for a login."""
    report = "\n".join([f"{collection.name}: the download failed.", *_causes(failures)])
    errors = [(route.login, error) for route, error in failures.items() if route.login]
    if any(
        login.optional and isinstance(error, http.Refused | http.WebPage)
        for login, error in errors
        if not http.authorisation(login)
    ):
        log.warning("%s", report)
        refusal_mark(collection).touch()
        return
    refused = any(isinstance(error, http.Refused) for _, error in errors)
    raise EmodscError(
        f"{report}\n{login_advice(collection) if refused else 'Run again to go on.'} "
        f"Or set `corpora.{collection.name}.mirror`, or put a copy at data/raw/{collection.name}."
    )


def _causes(failures: dict[Route, http.DownloadFailed]) -> list[str]:
    return [
        f"Route {number} ({_host(route)}): {error}"
        for number, (route, error) in enumerate(failures.items(), 1)
    ]


def _host(route: Route) -> str:
    return httpx.URL(route.url).host
