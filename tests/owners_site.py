"""A web server on loopback that stands in for a corpus's owners, and misbehaves on request."""

import io
import threading
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


class Site(ThreadingHTTPServer):
    """`files` maps a path to its bytes; `faults` to the answers to give first, one a request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.faults, self.requests = {}, defaultdict(list), []
        self.wants_authorisation, self.headers = None, {}
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        site.requests.append((self.path, self.headers))
        fault = site.faults[self.path].pop(0) if site.faults[self.path] else None
        if isinstance(fault, tuple):
            return self.answer(*fault)
        if site.wants_authorisation not in (None, self.headers["Authorization"]):
            return self.answer(401)
        if (content := site.files.get(self.path)) is None:
            return self.answer(404)
        status, headers = 200, {"ETag": f'"{hash(content)}"', **site.headers}
        if self.headers["If-Range"] == headers["ETag"]:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
            status, content = 206, content[start:]
        return self.answer(status, headers, content, cut=fault == "cut")

    do_HEAD = do_GET

    def answer(self, status, headers=None, content=b"", cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[: len(content) // 2] if cut else content)
        self.close_connection = cut

    def log_message(self, *arguments):
        pass
