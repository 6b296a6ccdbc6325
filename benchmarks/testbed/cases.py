"""The cells of the accuracy matrix: what is played, how, and what the server withholds."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from benchmarks.testbed import deliveries
from benchmarks.testbed.clips import AV1, HIGH, HIGH_AND_RICHER, LOW, NTSC, SILENT, VP9, Clip
from benchmarks.testbed.site import Hold, Site, reply
from collector.derive.network.link_capacity import steady
from collector.lab.server import FileHandler
from storage.lab import Link

# The first segment comes a second late, and the third about 1.5 s after it was needed.
_LATE_THIRD = (Hold(r"^/0-1\.", 1.0), Hold(r"^/\d-3\.", 6.7))
_LATE_PICTURE = (Hold(r"^/0-3\.", 6.0),)
_LATE_BYTES = (Hold(r"^/(video|track-\d)\.mp4", 5.7, from_s=4.0),)
_LATE_LAST = (Hold(r"^/\d-10\.", 4.2),)
_LATE_LIVE = (Hold(r"^/\d-5\.", 9.5),)


@dataclass(frozen=True)
class Case:
    """`stall_at_s` is the media time at which withholding begins. `quick` cases run with the tests.

    Over a slow `link`, the pixels alone say how many stalls and switches there were.
    """

    name: str
    packaging: str
    path: str
    clips: tuple[Clip, ...] = (HIGH,)
    holds: tuple[Hold, ...] = _LATE_THIRD
    stall_at_s: float | None = 4.0
    switches: int = 0
    ads: int = 0
    seconds: float = 7.0
    delivery: Callable[[Site], None] | None = None
    link: Link | None = None
    tls: bool = False
    quick: bool = False

    @property
    def tolerance_s(self) -> float:
        return 0.3 if "player=native&src=master.m3u8" in self.path else 0.1


def page(player: str, src: str = "master.m3u8", **more: str) -> str:
    return f"/watch.html?{urlencode({'player': player, 'src': src} | more)}"


def _calm(case: Case, seconds: float = 5.0) -> Case:
    return replace(case, holds=(), stall_at_s=None, seconds=seconds)


def _live(name: str, packaging: str, path: str) -> Case:
    delivery = deliveries.live_hls if packaging == "ts" else deliveries.live_dash
    return Case(name, packaging, path, holds=_LATE_LIVE, stall_at_s=8.0, seconds=11, delivery=delivery)


def _placed(name: str, layout: str, *, quick: bool = False) -> Case:
    return Case(name, "fmp4", page("hlsjs", layout=layout), quick=quick)


def _starved(name: str, packaging: str, path: str) -> Case:
    link = steady(900, outage_s=(3, 9))
    return Case(name, packaging, path, (LOW, HIGH, HIGH_AND_RICHER), (), None, seconds=14, link=link)


def _slow_entitlement(served: Site) -> None:
    def answer(handler: FileHandler) -> None:
        time.sleep(2)
        reply(200, b"{}", Content_Type="application/json")(handler)

    served.routes["/entitlement"] = answer


_MPD = "manifest.mpd"
_MP4 = page("native", "video.mp4")
_SPREAD = deliveries.redirected_over_two_hosts

CASES = (
    Case("hls.js, fMP4", "fmp4", page("hlsjs")),
    Case("hls.js, TS", "ts", page("hlsjs")),
    Case("dash.js", "fmp4", page("dashjs", _MPD)),
    Case("Shaka, DASH", "fmp4", page("shaka", _MPD)),
    Case("Shaka, HLS with TS", "ts", page("shaka"), quick=True),
    Case("video.js, TS", "ts", page("videojs")),
    Case("video.js, fMP4", "fmp4", page("videojs")),
    Case("hand-written MSE player", "fmp4", page("pieces")),
    Case("browser's HLS, fMP4", "fmp4", page("native")),
    Case("browser's HLS, TS", "ts", page("native")),
    Case("progressive MP4", "mp4", _MP4, holds=_LATE_BYTES),
    _calm(Case("progressive MP4, index last, 29.97 fps", "mp4, index last", _MP4, (NTSC,), quick=True), 3),
    _calm(Case("progressive MP4, fragmented, silent", "mp4, fragmented", _MP4, (SILENT,))),
    Case("VP9 and Opus in WebM, Shaka", "webm", page("shaka", _MPD), (VP9,), quick=True),
    Case("VP9 and Opus in WebM, dash.js", "webm", page("dashjs", _MPD), (VP9,)),
    Case("AV1, dash.js", "fmp4", page("dashjs", _MPD), (AV1,)),
    _live("live, hls.js", "ts", page("hlsjs")),
    _live("live, Shaka, HLS", "ts", page("shaka")),
    _live("live, video.js", "ts", page("videojs")),
    _live("live, browser's HLS", "ts", page("native")),
    _live("live, dash.js", "fmp4", page("dashjs", _MPD)),
    Case("picture alone freezes, dash.js", "fmp4", page("dashjs", _MPD), holds=_LATE_PICTURE, quick=True),
    Case("picture alone freezes, Shaka", "fmp4", page("shaka", _MPD), holds=_LATE_PICTURE),
    _calm(Case("a quick seek", "fmp4", page("hlsjs", act="seek"))),
    Case("a seek that waits", "fmp4", page("hlsjs", act="seekAhead"), (HIGH,), _LATE_LAST, 2.5, seconds=5),
    Case("a pause", "fmp4", page("hlsjs", act="pause"), (HIGH,), (), 2.5, seconds=5),
    Case("a rebuilt player", "fmp4", page("hlsjs", act="rebuild"), (HIGH,), (), 2.5, seconds=5),
    Case("a slow entitlement call", "fmp4", page("hlsjs", layout="entitlement"), delivery=_slow_entitlement),
    _calm(Case("a gap jump", "fmp4", page("hole"), quick=True), 4),
    _calm(
        Case(
            "a switch replaces the buffer",
            "fmp4",
            page("hlsjs", act="switch"),
            (LOW, HIGH),
            switches=1,
            quick=True,
        ),
        7,
    ),
    _calm(
        Case(
            "a switch of bitrate alone",
            "ts",
            page("hlsjs", act="switch"),
            (HIGH, HIGH_AND_RICHER),
            switches=1,
        ),
        7,
    ),
    _starved("own choice of quality through an outage, hls.js", "ts", page("hlsjs")),
    _starved("own choice of quality through an outage, dash.js", "fmp4", page("dashjs", _MPD)),
    _starved("own choice of quality through an outage, Shaka", "fmp4", page("shaka", _MPD)),
    _starved("own choice of quality through an outage, video.js", "ts", page("videojs")),
    _placed("in a cross-site iframe", "framed"),
    _placed("two cross-site iframes deep", "twiceFramed"),
    _placed("in a closed shadow root", "shadow"),
    Case("in a declarative closed shadow root", "mp4", "/closed.html", holds=_LATE_BYTES),
    _placed("in an iframe below the fold", "belowFold"),
    Case("fetching from a worker", "fmp4", page("workerFetch")),
    Case("MSE in a worker", "fmp4", page("workerSource")),
    _placed("beside a muted preview", "preview"),
    _placed("starts on a click on play", "click"),
    _placed("starts on a click on play, in an iframe", "framedClick"),
    _placed("starts on a click on the video", "clickOnVideo"),
    replace(_placed("after a skippable ad", "skippable"), ads=1),
    replace(_placed("after an unskippable ad", "unskippable", quick=True), ads=1),
    replace(_placed("after an ad known by its address", "knownByAddress"), ads=1),
    replace(_placed("after an unmarked ad", "unmarked"), ads=1),
    _calm(Case("with a mid-roll over it", "fmp4", page("hlsjs", layout="midRoll"), ads=1)),
    _calm(
        Case(
            "with a mid-roll in its place", "mp4", page("native", "video.mp4", layout="midRollInPlace"), ads=1
        )
    ),
    Case("HTTPS, redirects, two hosts, hls.js", "ts", page("hlsjs"), delivery=_SPREAD, tls=True),
    Case("HTTPS, redirects, two hosts, browser's HLS", "ts", page("native"), delivery=_SPREAD, tls=True),
    Case("byte ranges, dash.js", "fmp4, one file", page("dashjs", _MPD), holds=_LATE_BYTES),
    Case("byte ranges, browser's HLS", "fmp4, one file", page("native"), holds=_LATE_BYTES),
    Case("AES-128, hls.js", "ts", page("hlsjs"), delivery=deliveries.encrypted),
    Case("AES-128, browser's HLS", "ts", page("native"), delivery=deliveries.encrypted, quick=True),
)
