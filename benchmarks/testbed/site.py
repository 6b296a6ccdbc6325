"""Serves a local test site that withholds what it is told to, and logs every request."""

import contextlib
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import av

from benchmarks.testbed.clips import AD
from benchmarks.testbed.tls import self_signed
from collector.lab.server import FileHandler, serve
from collector.recorder.players.libraries import LIBRARIES, fetch_library
from storage.lab import Link

_PAGES = Path(__file__).with_name("pages")
# clip.mp4 is the ad.
_MEDIA = re.compile(r"(?<!/clip)\.(m3u8|mpd|mp4|m4s|ts|webm)$")
# As a hold's `until_s`, this withholds the files for as long as the site runs.
FOREVER = 3600.0


@dataclass(frozen=True)
class Hold:
    """Withholds matching files from media time `from_s` on, until `until_s` after the first media request."""

    pattern: str
    until_s: float
    from_s: float = 0.0


@dataclass(frozen=True)
class Hit:
    """Records one request to the site."""

    time: float
    path: str
    headers: Mapping[str, str]


@dataclass
class Site:
    """Holds the state of a running site, which serves the test pages and the players beside the media.

    Attributes:
        root: The folder that is served.
        hits: The requests so far.
        routes: Functions that answer a path in place of a file.
    """

    root: Path
    holds: tuple[Hold, ...]
    url: str = ""
    hits: list[Hit] = field(default_factory=list)
    routes: dict[str, Callable[[FileHandler], None]] = field(default_factory=dict)

    @property
    def notes(self) -> list[tuple[str, float]]:
        """Returns the name and time of each event that the page reported through /note, in order of time."""
        notes = []
        for hit in self.hits:
            if hit.path.startswith("/note?"):
                name, time_ms = hit.path.removeprefix("/note?").split("=")
                notes.append((name, int(time_ms) / 1000))
        return sorted(notes, key=lambda note: note[1])

    @property
    def first_media_request(self) -> float:
        """Returns when a manifest or a media file was first requested. The ad does not count."""
        return next(hit.time for hit in self.hits if _MEDIA.search(urlsplit(hit.path).path))


@contextlib.contextmanager
def site(
    media: Path | None = None, *holds: Hold, link: Link | None = None, tls: bool = False
) -> Iterator[Site]:
    """Yields a running site.

    Args:
        media: A folder of files to serve, as `packaging.package` makes.
        holds: The files to withhold.
        link: The link over which the media is sent; by default it is not slowed.
        tls: Whether to serve HTTPS, with a self-signed certificate.
    """
    with tempfile.TemporaryDirectory() as folder:
        served = Site(Path(folder), holds)
        files = [*_PAGES.iterdir(), *map(fetch_library, LIBRARIES)]
        if media:
            files += media.iterdir()
        for file in files:
            (served.root / file.name).symlink_to(file)
        (served.root / "clip.mp4").symlink_to(AD.file)
        with serve(served.root, link, _handler_class(served)) as origin:
            served.url = origin.url
            if tls:
                origin.socket = self_signed(served.root).wrap_socket(origin.socket, server_side=True)
                served.url = origin.url.replace("http:", "https:")
            yield served


def _handler_class(served: Site) -> type[FileHandler]:
    """Returns a request handler that applies the site's routes and holds."""

    class Handler(FileHandler):
        def do_GET(self) -> None:  # noqa: N802
            served.hits.append(Hit(time.time(), self.path, dict(self.headers)))
            if route := served.routes.get(urlsplit(self.path).path):
                route(self)
                return
            if (hold := self._hold()) and not hold.from_s:
                self._wait(hold)
            super().do_GET()

        def send_body(self, body: bytes, offset: int) -> None:
            if not _MEDIA.search(urlsplit(self.path).path):  # the link is for the media alone
                self.wfile.write(body)
                return
            hold = self._hold()
            free_bytes = max(self._held_from(hold) - offset, 0) if hold else len(body)
            super().send_body(body[:free_bytes], offset)
            if hold and body[free_bytes:]:
                self._wait(hold)
                super().send_body(body[free_bytes:], offset + free_bytes)

        def end_headers(self) -> None:
            self.send_header("Access-Control-Allow-Origin", "*")
            super().end_headers()

        def _held_from(self, hold: Hold) -> int:
            """Returns the offset in the requested file of the first byte that is withheld."""
            if not hold.from_s:
                return 0
            file = served.root / urlsplit(self.path).path.removeprefix("/")
            return _byte_at(file.resolve(), hold.from_s)

        def _hold(self) -> Hold | None:
            path = urlsplit(self.path).path
            return next((hold for hold in served.holds if re.search(hold.pattern, path)), None)

        def _wait(self, hold: Hold) -> None:
            since = time.time() if hold.until_s == FOREVER else served.first_media_request
            self.server.closing.wait(since + hold.until_s - time.time())

    return Handler


@cache
def _byte_at(file: Path, time_s: float) -> int:
    """Returns the offset in the file of the first keyframe from about `time_s` on."""
    with av.open(str(file)) as container:
        for packet in container.demux(container.streams[0]):
            if packet.is_keyframe and packet.pts and packet.pts * packet.time_base >= time_s - 0.05:
                return packet.pos or 0
    raise ValueError(f"{file.name} has no keyframe from {time_s} s on")


def reply(status: int, body: bytes = b"", **headers: str) -> Callable[[FileHandler], None]:
    """Returns a route that gives a fixed answer. Header names take `_` for `-`."""

    def route(handler: FileHandler) -> None:
        handler.send_response(status)
        for name, value in (headers | {"Content_Length": str(len(body))}).items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return route
