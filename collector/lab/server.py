"""Serves a folder. Given a link, it imitates that one's rate and delay by pacing its replies."""

import contextlib
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from urllib.parse import unquote, urlsplit

from collector.derive.network.link_capacity import Capacity
from collector.errors import ProbeError
from storage.lab import Link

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


class OriginServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(
        self, root: Path, link: Link | None, handler: Callable[..., "FileHandler"], address: tuple[str, int]
    ) -> None:
        super().__init__(address, handler)
        self.root = root.absolute()
        self.url = f"http://{address[0]}:{self.server_address[1]}"
        self.closing = threading.Event()
        self.link = link
        self.started: float | None = None
        self._capacity = Capacity(link.steps) if link else None
        self._lock = threading.Lock()
        self._zero = self._free_s = 0.0

    def server_bind(self) -> None:
        """Without HTTPServer's look-up of its own name."""
        TCPServer.server_bind(self)

    def carry(self, size: int) -> None:
        """Waits for as long as the link takes to carry `size` more bytes. All replies share it."""
        if self._capacity is None:
            return
        with self._lock:
            if self.started is None:
                self.started, self._zero = time.time(), time.monotonic()
            now_s = time.monotonic() - self._zero
            # A little credit makes up for sleeps that overran.
            self._free_s = done_s = self._capacity.done_at(max(self._free_s, now_s - 0.01), size)
        self.closing.wait(done_s - now_s)


class FileHandler(BaseHTTPRequestHandler):
    server: OriginServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # players drop requests all the time
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the terminal quiet."""

    def do_GET(self) -> None:
        if self.server.link:
            self.server.closing.wait(self.server.link.rtt_ms / 1000)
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
def serve(
    root: Path,
    link: Link | None = None,
    handler: Callable[..., FileHandler] = FileHandler,
    *,
    address: tuple[str, int] = ("127.0.0.1", 0),
    congestion_control: str | None = None,
) -> Iterator[OriginServer]:
    with OriginServer(root, link, handler, address) as origin:
        if congestion_control:  # every connection inherits it
            try:
                origin.socket.setsockopt(
                    socket.IPPROTO_TCP, socket.TCP_CONGESTION, congestion_control.encode()
                )
            except OSError as error:
                raise ProbeError(
                    f"this kernel lacks {congestion_control}: modprobe tcp_{congestion_control}"
                ) from error
        thread = threading.Thread(target=origin.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield origin
        finally:
            origin.closing.set()
            origin.shutdown()
