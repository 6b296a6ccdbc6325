"""A local site that withholds what it is told to, and logs what it sends."""

import contextlib
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from collector.lab.server import FileHandler, Link, serve
from collector.players.libraries import LIBRARIES, library

_PAGES = Path(__file__).with_name("pages")
_MEDIA = re.compile(r"\.(m3u8|mpd|mp4|m4s|ts|webm)$")
FOREVER = 3600.0


@dataclass(frozen=True)
class Hold:
    """Withholds matching files, from `offset` on, until `until_s` after the first media request."""

    pattern: str
    until_s: float
    offset: int = 0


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
    def first_media_request(self) -> float:
        return next(hit.time for hit in self.hits if _MEDIA.search(urlsplit(hit.path).path))


@contextlib.contextmanager
def site(media: Path | None = None, *holds: Hold, link: Link | None = None) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder:
        served = Site(Path(folder), holds)
        for file in [*_PAGES.iterdir(), *map(library, LIBRARIES), *(media.iterdir() if media else ())]:
            (served.root / file.name).symlink_to(file)
        with serve(served.root, link or Link(), _handler(served)) as origin:
            served.url = origin.url
            yield served


def _handler(served: Site) -> type[FileHandler]:
    class Handler(FileHandler):
        def do_GET(self) -> None:  # noqa: N802
            served.hits.append(Hit(time.time(), self.path, dict(self.headers)))
            if route := served.routes.get(urlsplit(self.path).path):
                route(self)
                return
            if (hold := self._hold()) and not hold.offset:
                self._wait(hold)
            super().do_GET()

        def send_body(self, body: bytes, offset: int) -> None:
            hold = self._hold()
            free = max(hold.offset - offset, 0) if hold else len(body)
            super().send_body(body[:free], offset)
            if hold and body[free:]:
                self._wait(hold)
                super().send_body(body[free:], offset + free)

        def _hold(self) -> Hold | None:
            return next((h for h in served.holds if re.search(h.pattern, urlsplit(self.path).path)), None)

        def _wait(self, hold: Hold) -> None:
            since = time.time() if hold.until_s == FOREVER else served.first_media_request
            self.server.closing.wait(since + hold.until_s - time.time())

    return Handler


def reply(status: int, body: bytes = b"", **headers: str) -> Callable[[FileHandler], None]:
    """A route with a fixed answer. Header names take `_` for `-`."""

    def route(handler: FileHandler) -> None:
        handler.send_response(status)
        for name, value in (headers | {"Content_Length": str(len(body))}).items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return route
