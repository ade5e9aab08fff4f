"""What emodsc's server adds to Prefect's UI: signing in, and the workspace's two pages.

A browser follows no link from a web page to a file, so the pages are served.
"""

import base64
import hashlib
import os
import secrets
from pathlib import Path
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

# Prefect's UI keeps its password in the browser. /open takes it from after the #.
_SIGN_IN = (
    "<script>localStorage.setItem('prefect-password', location.hash.slice(1));"
    "location.replace('/deployments')</script>"
)
# A link must outlive the key, so this page turns it into an address with the key's hash.
_FORWARD = """<script>
crypto.subtle.digest('SHA-256', new TextEncoder().encode(localStorage['prefect-password']))
  .then(hash => [...new Uint8Array(hash)].map(n => n.toString(16).padStart(2, 0)).join(''))
  .then(hash => location.replace(`/files/${hash}%s`))
</script>"""
# The pages show users' text, and a script in one could read the key.
_HEADERS = {"Content-Security-Policy": "script-src 'none'", "Cache-Control": "no-cache"}


def with_pages(prefect: ASGIApp, reports: Path, password: str) -> ASGIApp:
    token = hashlib.sha256(base64.b64encode(password.encode())).hexdigest()

    def forward(request: Request) -> Response:
        return HTMLResponse(_FORWARD % quote(os.fsencode(reports / request.path_params["name"])))

    def file(request: Request) -> Response:
        """Files are found by their full path, so that a page's relative links reach its audio."""
        from emodsc.corpora.base import AUDIO_SUFFIXES

        if not secrets.compare_digest(request.path_params["token"].encode(), token.encode()):
            return PlainTextResponse("Open the address that `emodsc ui` printed first.", 401)
        path = Path("/", request.path_params["path"])
        if path.is_file() and path.suffix.lower() in AUDIO_SUFFIXES:
            return FileResponse(path, headers=_HEADERS)
        if path.is_file() and path.parent == reports and path.suffix == ".html":
            page = path.read_bytes().replace(b'src="file:///', f'src="/files/{token}/'.encode())
            return HTMLResponse(page, headers=_HEADERS)
        return PlainTextResponse("There is no such page. `dvc repro` makes both.", 404)

    own = Router(
        [
            Route("/open", HTMLResponse(_SIGN_IN)),
            Route("/pages/{name}", forward),
            Route("/files/{token}/{path:path}", file),
        ]
    )

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        is_own = scope.get("path", "/").split("/")[1] in ("open", "pages", "files")
        await (own if is_own else prefect)(scope, receive, send)

    return routed
