"""Serves a stream with one fault, and logs when the fault reached the player."""

import contextlib
import socket
import struct
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.testbed import deliveries
from benchmarks.testbed.clips import HIGH, SEGMENT_S
from benchmarks.testbed.faults.corruption import CorruptClip
from benchmarks.testbed.faults.players import PLAYERS, StreamProtocol, page_files
from benchmarks.testbed.packaging import package
from benchmarks.testbed.site import Site, reply, site
from collector.lab.server import FileHandler

FAULTS = {
    "none": "a healthy stream on demand",
    "late": "one segment comes late",
    "404": "one segment is missing for good",
    "503": "one segment is refused for a while",
    "reset": "the connection is reset in one segment, for a while",
    "corrupt": "the pictures of one segment cannot be decoded",
    "live": "a healthy live stream",
    "stale": "a live playlist is no longer updated",
    "dead": "the manifest answers 502 from the start",
}
HEALTHY = ("none", "live")
_LIVE = ("live", "stale")
# This segment holds the media from 4 s to 6 s.
_BAD_SEGMENT = 3
# These two times count from the first request for the stream. Players ask for the bad segment at once,
# so an error is held back until playback has almost reached it; otherwise some would never start.
_ERROR_ONSET_S = 3.5
# Faults that pass are over by this time.
_RECOVERY_S = 6.0
# A reset discards whatever the browser has not read yet.
_READ_TIME_S = 0.1
_PACING_S = 0.1
_ENTRY_POINTS: dict[StreamProtocol, str] = {
    "hls": "/master.m3u8",
    "dash": "/manifest.mpd",
    "http-ts": "/stream.ts",
}


@dataclass
class FaultyOrigin:
    """Makes a site play a stream with `fault` in `player`.

    Attributes:
        fault_times: When the fault was applied to a request, in seconds since the epoch.
    """

    site: Site
    player: str
    fault: str
    fault_times: list[float] = field(default_factory=list)

    @property
    def page_url(self) -> str:
        query = {"player": self.player, "src": _ENTRY_POINTS[PLAYERS[self.player]]}
        if self.fault in _LIVE:
            query["live"] = "1"
        return f"{self.site.url}/stock_player.html?{urlencode(query)}"

    @property
    def blocked_urls(self) -> list[str]:
        """Returns the addresses that the page's Content-Security-Policy kept the player from."""
        return [hit.path.partition("?")[2] for hit in self.site.hits if hit.path.startswith("/blocked?")]

    def add_routes(self) -> None:
        """Adds to the site the routes that apply the fault."""
        protocol, routes = PLAYERS[self.player], self.site.routes
        routes["/blocked"] = reply(HTTPStatus.NO_CONTENT)
        if self.fault == "dead":
            routes[_ENTRY_POINTS[protocol]] = lambda handler: self._refuse(handler, HTTPStatus.BAD_GATEWAY)
        elif protocol == "http-ts":
            routes["/stream.ts"] = self._send_live_ts if self.fault in _LIVE else self._send_whole_ts
        elif self.fault in _LIVE:
            deliver = deliveries.live_hls if protocol == "hls" else deliveries.live_dash_timeline
            deliver(self.site, self._live_age_s)
        elif self.fault != "none":
            # DASH has the sound in segments of its own, which stay healthy.
            suffix = "ts" if protocol == "hls" else "m4s"
            routes[f"/0-{_BAD_SEGMENT}.{suffix}"] = self._send_bad_segment

    def _age_s(self) -> float:
        return time.time() - self.site.first_media_request

    def _wait_until(self, handler: FileHandler, age_s: float) -> None:
        handler.server.closing.wait(age_s - self._age_s())

    def _wait_for_error_onset(self, handler: FileHandler) -> None:
        if self.fault in ("404", "503", "reset", "corrupt"):
            self._wait_until(handler, _ERROR_ONSET_S)

    def _log_fault(self) -> None:
        self.fault_times.append(time.time())

    def _refuse(self, handler: FileHandler, status: HTTPStatus) -> None:
        self._log_fault()
        reply(status)(handler)

    def _refusal(self) -> HTTPStatus | None:
        """Returns the error status that a request for the bad segment gets now, if any."""
        if self.fault == "404":
            return HTTPStatus.NOT_FOUND
        if self.fault == "503" and self._age_s() < _RECOVERY_S:
            return HTTPStatus.SERVICE_UNAVAILABLE
        return None

    def _live_age_s(self) -> float:
        """Returns how far the live playlist has advanced since the player joined.

        A stale one stopped a segment before that, so that no player has more than 6 s of media.
        """
        if self.fault != "stale":
            return self._age_s()
        self._log_fault()
        return -SEGMENT_S

    def _send_bad_segment(self, handler: FileHandler) -> None:
        self._wait_for_error_onset(handler)
        if status := self._refusal():
            self._refuse(handler, status)
        elif self.fault == "reset" and self._age_s() < _RECOVERY_S:
            self._log_fault()
            body = (self.site.root / handler.path.lstrip("/")).read_bytes()
            _send_headers(handler, len(body))
            handler.wfile.write(body[: len(body) // 2])
            _reset(handler)
        else:
            if self.fault in ("late", "corrupt"):
                self._log_fault()
            if self.fault == "late":
                self._wait_until(handler, _RECOVERY_S)
            FileHandler.do_GET(handler)

    def _ts_segments(self) -> list[bytes]:
        numbers = range(1, HIGH.seconds // SEGMENT_S + 1)
        return [(self.site.root / f"0-{number}.ts").read_bytes() for number in numbers]

    def _send_whole_ts(self, handler: FileHandler) -> None:
        """Sends all segments as one file, with the fault where the bad segment begins.

        A reply cannot change its status halfway. So for 404 and 503 it breaks off there, and it is
        the request for the rest that is refused.
        """
        segments = self._ts_segments()
        body, bad_offset = b"".join(segments), sum(map(len, segments[: _BAD_SEGMENT - 1]))
        offset = int(handler.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")[0])
        if offset and (status := self._refusal()):
            self._refuse(handler, status)
            return
        _send_headers(handler, len(body), offset)
        handler.wfile.write(body[offset:bad_offset])
        self._wait_for_error_onset(handler)
        if self.fault != "none":
            self._log_fault()
        if self.fault == "reset" and self._age_s() < _RECOVERY_S:
            _reset(handler)
        elif self._refusal():
            handler.close_connection = True
        else:
            if self.fault == "late":
                self._wait_until(handler, _RECOVERY_S)
            handler.wfile.write(body[max(offset, bad_offset) :])

    def _send_live_ts(self, handler: FileHandler) -> None:
        """Sends the first segment at once and the others in real time. A stale stream falls silent."""
        handler.send_response(HTTPStatus.OK)
        handler.send_header("Content-Type", "video/mp2t")
        handler.send_header("Connection", "close")
        handler.end_headers()
        pieces = round(SEGMENT_S / _PACING_S)
        for number, segment in enumerate(self._ts_segments(), 1):
            if self.fault == "stale" and number == _BAD_SEGMENT:
                self._log_fault()
                handler.server.closing.wait()
                return
            for piece in range(pieces):
                self._wait_until(handler, (number - 2) * SEGMENT_S + piece * _PACING_S)
                start, stop = piece * len(segment) // pieces, (piece + 1) * len(segment) // pieces
                handler.wfile.write(segment[start:stop])


@contextlib.contextmanager
def faulty_origin(player: str, fault: str) -> Iterator[FaultyOrigin]:
    """Serves the page and the stream of one cell of the matrix on loopback."""
    files = page_files()
    with site(_media(PLAYERS[player], fault)) as served:
        for file in files:
            (served.root / file.name).symlink_to(file)
        origin = FaultyOrigin(served, player, fault)
        origin.add_routes()
        yield origin


def _media(protocol: StreamProtocol, fault: str) -> Path:
    clip = CorruptClip(**asdict(HIGH), segment=_BAD_SEGMENT) if fault == "corrupt" else HIGH
    return package("fmp4" if protocol == "dash" else "ts", clip)


def _send_headers(handler: FileHandler, size: int, offset: int = 0) -> None:
    """Begins the reply for a file of `size` bytes, from `offset` to its end."""
    handler.send_response(HTTPStatus.PARTIAL_CONTENT if offset else HTTPStatus.OK)
    if offset:
        handler.send_header("Content-Range", f"bytes {offset}-{size - 1}/{size}")
    handler.send_header("Content-Type", "video/mp2t" if handler.path.endswith(".ts") else "video/mp4")
    handler.send_header("Content-Length", str(size - offset))
    handler.end_headers()


def _reset(handler: FileHandler) -> None:
    """Ends the connection with a TCP reset, which is what closing a socket with no linger time sends."""
    handler.server.closing.wait(_READ_TIME_S)
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.rfile.close()  # The socket stays open for as long as its reader does.
    handler.connection.close()
    handler.close_connection = True
