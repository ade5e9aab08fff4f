"""Fetching one file: resumed where it broke off, and retried as the server asks."""

import logging
import os
import re
import time
from collections.abc import Callable, Generator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from pathlib import Path

import httpx

from emodsc.core.errors import EmodscError
from emodsc.corpora.archives import MAX_UNPACKED_BYTES
from emodsc.corpora.download.source import Login

log = logging.getLogger(__name__)

ATTEMPTS = 6
"""In a row, with nothing gained."""
FIRST_WAIT_S = 1.0
RATE_LIMIT_WAIT_S = 60
"""After a 429 that names no time. Sites count requests by the minute."""
MAX_WAIT_S = 3600
_PASSING = {408, 425, 429, 500, 502, 503, 504}
_PAGE_BYTES = 10**5


class DownloadFailed(EmodscError):
    pass


class Refused(DownloadFailed):
    """The server wants credentials, or other ones."""


class WebPage(DownloadFailed):
    """The server sends a page, such as a form to sign in, in place of the file."""


class _TryAgain(Exception):
    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


def authorisation(login: Login | None) -> httpx.Auth | None:
    def read(name: str | None) -> str:
        value = os.environ.get(name or "", "").strip()
        if not (value.isascii() and value.isprintable()):
            # The HTTP library's own complaint would quote the secret.
            raise EmodscError(f"{name} holds a line break or a character outside ASCII.")
        return value

    if login and (token := read(login.token)):
        return _Bearer(token)
    if login and read(login.user):
        return httpx.BasicAuth(read(login.user), read(login.password))
    return None


class _Bearer(httpx.Auth):
    def __init__(self, token: str) -> None:
        self._token = token

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers["Authorization"] = f"Bearer {self._token}"
        yield request


def client(login: Login | None) -> httpx.Client:
    """httpx drops the credentials when a redirect leaves the site."""
    return httpx.Client(
        auth=authorisation(login),
        headers={
            # Byte ranges count the encoded bytes.
            "Accept-Encoding": "identity",
            # Zenodo refuses the names of general libraries.
            "User-Agent": f"emodsc/{version('emodsc')} (speech emotion corpus downloader)",
        },
        follow_redirects=True,
        timeout=httpx.Timeout(120, connect=30),
    )


def fetch(session: httpx.Client, url: str, target: Path, advance: Callable[[int], None]) -> None:
    """Write `target` whole or not at all. What has arrived stays beside it, for the next try."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.part")
    partial.touch()
    failures, furthest = 0, partial.stat().st_size
    while True:
        try:
            _attempt(session, url, partial, advance)
            break
        except (_TryAgain, httpx.RequestError) as error:
            size = partial.stat().st_size
            failures, furthest = 1 if size > furthest else failures + 1, max(size, furthest)
            wait_s = max(getattr(error, "wait_s", 0), FIRST_WAIT_S * 2 ** (failures - 1))
            cause = f"{httpx.URL(url).host}: {str(error).rstrip('.') or type(error).__name__}"
            if wait_s > MAX_WAIT_S:
                raise DownloadFailed(f"{cause}, and asks for {wait_s:.0f} s of rest.") from None
            if failures >= ATTEMPTS:
                raise DownloadFailed(f"{cause}, {ATTEMPTS} times in a row.") from None
            log.info("%s. Trying again in %.0f s.", cause, wait_s)
            time.sleep(wait_s)
    partial.replace(target)
    partial.with_suffix(".tag").unlink(missing_ok=True)


def _attempt(
    session: httpx.Client, url: str, partial: Path, advance: Callable[[int], None]
) -> None:
    tag, have = partial.with_suffix(".tag"), partial.stat().st_size
    # Without a validator, the rest might belong to another version of the file.
    validator = tag.read_text(encoding="utf-8") if have and tag.exists() else ""
    headers = {"Range": f"bytes={have}-", "If-Range": validator} if validator else {}
    with session.stream("GET", url, headers=headers) as response:
        status, given = response.status_code, response.headers
        resumes = status == 206 and given.get("Content-Range", "").startswith(f"bytes {have}-")
        if status in (206, 416) and not resumes:
            partial.write_bytes(b"")
            raise _TryAgain("cannot resume")
        _require_file(response)
        with partial.open("ab" if resumes else "wb") as file:
            if not resumes:
                etag = given.get("ETag", "W/")
                strong = given.get("Last-Modified", "") if etag.startswith("W/") else etag
                tag.write_text(strong, encoding="utf-8")
            for block in response.iter_bytes():
                file.write(block)
                advance(len(block))
                if max(file.tell(), int(given.get("Content-Length", 0))) > MAX_UNPACKED_BYTES:
                    file.truncate(0)
                    limit = f"{MAX_UNPACKED_BYTES / 1e9:g} GB"
                    raise DownloadFailed(f"the file is over the limit of {limit}.")


def _require_file(response: httpx.Response) -> None:
    # Only the host is named: a redirect's address may be signed.
    host, status = response.url.host, response.status_code
    if status in _PASSING:
        unasked_s = RATE_LIMIT_WAIT_S if status == httpx.codes.TOO_MANY_REQUESTS else 0
        wait_s = _asked_wait_s(response.headers.get("Retry-After", ""), unasked_s)
        raise _TryAgain(f"answers {status}", wait_s)
    if not response.is_success:
        kind = Refused if status in (401, 403) else DownloadFailed
        raise kind(f"{host} answers {status} {httpx.codes.get_reason_phrase(status)}.")
    if response.headers.get("Content-Type", "").startswith("text/html"):
        # The title often has the cause: "Google Drive - Quota exceeded".
        title = re.search(r"<title>([^<]{1,200})<", next(response.iter_text(_PAGE_BYTES), ""))
        quoted = f": {title[1].strip()!r}" if title else ""
        raise WebPage(f"{host} answers with a web page, not the file{quoted}.")


def _asked_wait_s(header: str, otherwise: float) -> float:
    if header.isdecimal():
        return float(header)
    try:
        return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return otherwise
