"""A local site that withholds what it is told to, and logs what it sends."""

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
from collector.recorder.players.libraries import LIBRARIES, library
from storage.lab import Link

_PAGES = Path(__file__).with_name("pages")
_MEDIA = re.compile(r"(?<!/clip)\.(m3u8|mpd|mp4|m4s|ts|webm)$")
FOREVER = 3600.0


@dataclass(frozen=True)
class Hold:
    """Withholds matching files from media time `from_s` on, until `until_s` after the first media request."""

    pattern: str
    until_s: float
    from_s: float = 0.0


@dataclass(frozen=True)
class Hit:
    time: float
    path: str
    headers: Mapping[str, str]


@dataclass
class Site:
    """`routes` answer paths themselves; pages and players are served beside the media."""

    root: Path
    holds: tuple[Hold, ...]
    url: str = ""
    hits: list[Hit] = field(default_factory=list)
    routes: dict[str, Callable[[FileHandler], None]] = field(default_factory=dict)

    @property
    def notes(self) -> list[tuple[str, float]]:
        """What the page has told the server, and when it happened."""
        told = (hit.path.partition("?")[2].split("=") for hit in self.hits if hit.path.startswith("/note?"))
        return sorted(((name, int(ms) / 1000) for name, ms in told), key=lambda note: note[1])

    @property
    def first_media_request(self) -> float:
        return next(hit.time for hit in self.hits if _MEDIA.search(urlsplit(hit.path).path))


@contextlib.contextmanager
def site(
    media: Path | None = None, *holds: Hold, link: Link | None = None, tls: bool = False
) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder:
        served = Site(Path(folder), holds)
        for file in [*_PAGES.iterdir(), *map(library, LIBRARIES), *(media.iterdir() if media else ())]:
            (served.root / file.name).symlink_to(file)
        (served.root / "clip.mp4").symlink_to(AD.file)
        with serve(served.root, link, _handler(served)) as origin:
            served.url = origin.url
            if tls:
                origin.socket = self_signed(served.root).wrap_socket(origin.socket, server_side=True)
                served.url = origin.url.replace("http:", "https:")
            yield served


def _handler(served: Site) -> type[FileHandler]:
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
            free = max(self._held_from(hold) - offset, 0) if hold else len(body)
            super().send_body(body[:free], offset)
            if hold and body[free:]:
                self._wait(hold)
                super().send_body(body[free:], offset + free)

        def end_headers(self) -> None:
            self.send_header("Access-Control-Allow-Origin", "*")
            super().end_headers()

        def _held_from(self, hold: Hold) -> int:
            return (
                _byte_at((served.root / urlsplit(self.path).path[1:]).resolve(), hold.from_s)
                if hold.from_s
                else 0
            )

        def _hold(self) -> Hold | None:
            return next((h for h in served.holds if re.search(h.pattern, urlsplit(self.path).path)), None)

        def _wait(self, hold: Hold) -> None:
            since = time.time() if hold.until_s == FOREVER else served.first_media_request
            self.server.closing.wait(since + hold.until_s - time.time())

    return Handler


@cache
def _byte_at(file: Path, time_s: float) -> int:
    with av.open(str(file)) as container:
        packets = container.demux(container.streams[0])
        return next(
            p.pos or 0 for p in packets if p.is_keyframe and p.pts and p.pts * p.time_base >= time_s - 0.05
        )


def reply(status: int, body: bytes = b"", **headers: str) -> Callable[[FileHandler], None]:
    """A route with a fixed answer. Header names take `_` for `-`."""

    def route(handler: FileHandler) -> None:
        handler.send_response(status)
        for name, value in (headers | {"Content_Length": str(len(body))}).items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return route
