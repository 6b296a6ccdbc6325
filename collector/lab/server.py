"""Serves a folder over HTTP. Given a link, the server imitates its rate and delay by pacing the replies."""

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

from collector.derive.network.link_capacity import LinkCapacity
from collector.errors import ProbeError
from storage.lab import Link

_BLOCK_BYTES = 8192
# A block's sending time may be backdated by this much, so that sleeps that overran do not lower the rate.
_PACING_CREDIT_S = 0.01
_SHUTDOWN_POLL_S = 0.05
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
    """Serves the files under `root`, with one thread for each connection.

    Attributes:
        link: The link to imitate, or None to send at full speed.
        closing: Is set when the server shuts down, which wakes the handlers that are waiting.
        link_start_epoch_s: When the first paced byte was sent, which starts the link's first step.
    """

    request_queue_size = 64

    def __init__(
        self, root: Path, link: Link | None, handler: Callable[..., "FileHandler"], address: tuple[str, int]
    ) -> None:
        super().__init__(address, handler)
        self.root = root.absolute()
        self.url = f"http://{address[0]}:{self.server_address[1]}"
        self.closing = threading.Event()
        self.link = link
        self.link_start_epoch_s: float | None = None
        self._capacity = LinkCapacity(link.steps) if link else None
        self._lock = threading.Lock()
        self._link_start_monotonic_s = 0.0
        self._busy_until_s = 0.0

    def server_bind(self) -> None:
        """Binds the socket without HTTPServer's DNS look-up of its own name."""
        TCPServer.server_bind(self)

    def wait_for_link(self, size: int) -> None:
        """Waits for as long as the link takes to carry `size` more bytes. All replies share the link."""
        if self._capacity is None:
            return
        with self._lock:
            if self.link_start_epoch_s is None:
                self.link_start_epoch_s = time.time()
                self._link_start_monotonic_s = time.monotonic()
            now_s = time.monotonic() - self._link_start_monotonic_s
            start_s = max(self._busy_until_s, now_s - _PACING_CREDIT_S)
            done_s = self._capacity.done_at(start_s, size)
            self._busy_until_s = done_s
        self.closing.wait(done_s - now_s)


class FileHandler(BaseHTTPRequestHandler):
    """Answers a GET request with a file or one byte range of it, at the pace of the server's link."""

    server: OriginServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # players drop requests all the time
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, which keeps the terminal quiet."""

    def do_GET(self) -> None:
        """Sends the requested file after one round trip of the link."""
        if self.server.link:
            self.server.closing.wait(self.server.link.rtt_ms / 1000)
        relative_path = Path(unquote(urlsplit(self.path).path).lstrip("/"))
        file = self.server.root / relative_path
        if ".." in relative_path.parts or not file.is_file():
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        content = file.read_bytes()
        start, stop = 0, len(content)
        if byte_range := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start = int(byte_range[1])
            if byte_range[2]:
                stop = min(int(byte_range[2]) + 1, stop)
            if start >= stop:
                self.send_error(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
                return
            self.send_response(HTTPStatus.PARTIAL_CONTENT)
            self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{len(content)}")
        else:
            self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", _CONTENT_TYPES.get(file.suffix, "application/octet-stream"))
        self.send_header("Content-Length", str(stop - start))
        self.send_header("Accept-Ranges", "bytes")
        self.end_headers()
        self.send_body(content[start:stop], start)

    def send_body(self, body: bytes, offset: int) -> None:
        """Sends `body` block by block. `offset` is its position in the file, for subclasses that need it."""
        for start in range(0, len(body), _BLOCK_BYTES):
            block = body[start : start + _BLOCK_BYTES]
            self.server.wait_for_link(len(block))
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
    """Runs a server on a background thread for the length of the `with` block.

    Args:
        root: The folder to serve.
        link: The link whose rate and delay the server imitates, if any.
        handler: Makes the handler of each connection.
        address: The host and port to listen on; by default a free port on loopback.
        congestion_control: The TCP algorithm of all connections, such as "bbr"; by default the kernel's.

    Raises:
        ProbeError: The kernel lacks that congestion control.
    """
    with OriginServer(root, link, handler, address) as origin:
        if congestion_control:
            _set_congestion_control(origin.socket, congestion_control)
        threading.Thread(target=origin.serve_forever, args=(_SHUTDOWN_POLL_S,), daemon=True).start()
        try:
            yield origin
        finally:
            origin.closing.set()
            origin.shutdown()


def _set_congestion_control(listener: socket.socket, name: str) -> None:
    """Sets the algorithm on the listening socket, from which every connection inherits it."""
    try:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, name.encode())
    except OSError as error:
        raise ProbeError(f"this kernel lacks {name}: modprobe tcp_{name}") from error
