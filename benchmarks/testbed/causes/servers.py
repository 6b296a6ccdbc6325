"""Makes request handlers that serve a ladder with one fault of the server."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.testbed.site import reply
from collector.lab.server import FileHandler

MANIFESTS = r"\.(m3u8|mpd)$"
FIRST_MANIFEST = r"/(master\.m3u8|manifest\.mpd)$"
SEGMENTS = r"/segment-"
_BLOCK_BYTES = 4096

# Answers one request. Its second argument is the time since the server's first request.
Answer = Callable[[FileHandler, float], None]


@dataclass(frozen=True)
class ServerFault:
    """Has the requests whose path matches `pattern` answered by `answer`."""

    pattern: str
    answer: Answer

    def handler(self) -> type[FileHandler]:
        """Returns a handler class, whose clock starts with its first request."""
        fault = self
        request_times: list[float] = []

        class Handler(FileHandler):
            def do_GET(self) -> None:  # noqa: N802
                request_times.append(time.monotonic())
                if re.search(fault.pattern, urlsplit(self.path).path):
                    fault.answer(self, time.monotonic() - request_times[0])
                else:
                    super().do_GET()

        return Handler


def segment(number: int) -> str:
    """Returns the pattern of one segment in every rendition."""
    return rf"/segment-\d+-{number}\."


def segments_from(number: int) -> str:
    """Returns the pattern of the segments from a number below 10 on."""
    return rf"/segment-\d+-([{number}-9]|\d\d)\."


def late_by(seconds: float) -> Answer:
    def answer(handler: FileHandler, age_s: float) -> None:
        handler.server.closing.wait(seconds)
        FileHandler.do_GET(handler)

    return answer


def not_before(until_s: float) -> Answer:
    return lambda handler, age_s: late_by(until_s - age_s)(handler, age_s)


def refused(status: int, until_s: float = float("inf")) -> Answer:
    def answer(handler: FileHandler, age_s: float) -> None:
        if age_s < until_s:
            reply(status)(handler)
        else:
            FileHandler.do_GET(handler)

    return answer


def redirected_to(origin: str) -> Answer:
    return lambda handler, age_s: reply(302, Location=origin + handler.path)(handler)


def trickled(kbps: float) -> Answer:
    """Sends the headers at once and the body slowly, as a cache does that is filling from a slow origin."""

    def answer(handler: FileHandler, age_s: float) -> None:
        body = _begin_reply(handler)
        for start in range(0, len(body), _BLOCK_BYTES):
            handler.wfile.write(body[start : start + _BLOCK_BYTES])
            handler.server.closing.wait(_BLOCK_BYTES * 8 / 1000 / kbps)

    return answer


def interrupted_until(until_s: float) -> Answer:
    """Sends a third of the body at once, and the rest at `until_s`."""

    def answer(handler: FileHandler, age_s: float) -> None:
        body = _begin_reply(handler)
        handler.wfile.write(body[: len(body) // 3])
        handler.server.closing.wait(until_s - age_s)
        handler.wfile.write(body[len(body) // 3 :])

    return answer


def with_misbehaving_player(handler: FileHandler, age_s: float) -> None:
    """Serves the stock players' page with misbehave.js in front of its own scripts."""
    page = (handler.server.root / "stock_player.html").read_text()
    script = Path(__file__).with_name("misbehave.js").read_text()
    page = page.replace("<title>", f"<script>{script}</script><title>")
    reply(200, page.encode(), Content_Type="text/html")(handler)


def _begin_reply(handler: FileHandler) -> bytes:
    """Sends the headers for the requested segment, and returns its body."""
    body = (handler.server.root / handler.path.lstrip("/")).read_bytes()
    handler.send_response(200)
    handler.send_header("Content-Type", "video/iso.segment")
    handler.send_header("Content-Length", str(len(body)))
    handler.end_headers()
    return body
