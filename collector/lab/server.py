"""Serves a folder on loopback, pacing the replies to imitate a link."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

_BLOCK_BYTES = 8192
_CONTENT_TYPES = {
    ".css": "text/css",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript",
    ".m3u8": "application/vnd.apple.mpegurl",
    ".m4s": "video/iso.segment",
    ".mp4": "video/mp4",
    ".mpd": "application/dash+xml",
    ".ts": "video/mp2t",
    ".webm": "video/webm",
}


@dataclass(frozen=True)
class Link:
    """A rate shared by all replies, and an outage in seconds since the first of them."""

    kbps: float | None = None
    outage_s: tuple[float, float] | None = None


class Origin(ThreadingHTTPServer):
    def __init__(self, root: Path, link: Link, handler: Callable[..., "FileHandler"]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.root = root.absolute()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()
        self._link = link
        self._lock = threading.Lock()
        self._first_use: float | None = None
        self._free_at = 0.0

    def carry(self, size: int) -> None:
        """Waits for as long as the link takes to carry `size` more bytes."""
        with self._lock:
            now = time.monotonic()
            self._first_use = self._first_use or now
            # A little credit makes up for sleeps that overran.
            begin = max(self._free_at, now - 0.01)
            if self._link.outage_s:
                down, up = (self._first_use + moment for moment in self._link.outage_s)
                begin = up if down <= begin < up else begin
            self._free_at = done = begin + (size * 8 / 1000 / self._link.kbps if self._link.kbps else 0)
        self.closing.wait(done - now)


class FileHandler(BaseHTTPRequestHandler):
    server: Origin
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # players drop requests all the time
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the terminal quiet."""

    def do_GET(self) -> None:
        name = Path(unquote(urlsplit(self.path).path).lstrip("/"))
        file = self.server.root / name
        if ".." in name.parts or not file.is_file():
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        content = file.read_bytes()
        first, stop = 0, len(content)
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            first, stop = int(asked[1]), min(int(asked[2] or stop) + 1, stop)
            if first >= stop:
                self.send_error(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
                return
            self.send_response(HTTPStatus.PARTIAL_CONTENT)
            self.send_header("Content-Range", f"bytes {first}-{stop - 1}/{len(content)}")
        else:
            self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", _CONTENT_TYPES.get(file.suffix, "application/octet-stream"))
        self.send_header("Content-Length", str(stop - first))
        self.send_header("Accept-Ranges", "bytes")
        self.end_headers()
        self.send_body(content[first:stop], first)

    def send_body(self, body: bytes, offset: int) -> None:
        """Sends `body`, which lies at `offset` in its file."""
        for start in range(0, len(body), _BLOCK_BYTES):
            block = body[start : start + _BLOCK_BYTES]
            self.server.carry(len(block))
            self.wfile.write(block)


@contextlib.contextmanager
def serve(root: Path, link: Link, handler: Callable[..., FileHandler] = FileHandler) -> Iterator[Origin]:
    with Origin(root, link, handler) as origin:
        thread = threading.Thread(target=origin.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield origin
        finally:
            origin.closing.set()
            origin.shutdown()
