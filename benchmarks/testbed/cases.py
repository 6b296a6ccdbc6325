"""Lists the cases of the accuracy benchmark: what is played, how, and what the server withholds."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from benchmarks.testbed import deliveries
from benchmarks.testbed.clips import AV1, HIGH, HIGH_DOUBLE_RATE, LOW, NTSC, SILENT, VP9, Clip
from benchmarks.testbed.site import Hold, Site, reply
from collector.derive.network.link_capacity import steady_link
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
    """Describes one playback whose true stalls, switches and ads are known.

    Over a slow `link`, the pixels alone say how many stalls and switches there were.

    Attributes:
        packaging: How the clips are packed; see `packaging.package`.
        path: The page to measure, on the test site.
        holds: The files that the server withholds.
        stall_at_s: The media time at which withholding begins, or None if nothing is withheld.
        switches: The number of quality switches that the session must report.
        ads: The number of ads that it must report.
        seconds: For how long the video is watched.
        delivery: A function that changes how the site serves the media; see `deliveries`.
        quick: Whether the case also runs with the tests.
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
        """Returns the error allowed in start-up and stall time, which is wider for the browser's own HLS."""
        return 0.3 if "player=native&src=master.m3u8" in self.path else 0.1


def page(player: str, src: str = "master.m3u8", **extra_query: str) -> str:
    """Returns the path of the test page that plays `src` in `player`. `extra_query` adds to its query."""
    return f"/watch.html?{urlencode({'player': player, 'src': src} | extra_query)}"


def _without_stall(case: Case, seconds: float = 5.0) -> Case:
    return replace(case, holds=(), stall_at_s=None, seconds=seconds)


def _live(name: str, packaging: str, path: str) -> Case:
    delivery = deliveries.live_hls if packaging == "ts" else deliveries.live_dash
    return Case(name, packaging, path, holds=_LATE_LIVE, stall_at_s=8.0, seconds=11, delivery=delivery)


def _in_layout(name: str, layout: str, *, quick: bool = False) -> Case:
    """Returns a case of hls.js in one of the layouts of pages/layouts.js."""
    return Case(name, "fmp4", page("hlsjs", layout=layout), quick=quick)


def _through_outage(name: str, packaging: str, path: str) -> Case:
    link = steady_link(900, outage_s=(3, 9))
    return Case(
        name, packaging, path, (LOW, HIGH, HIGH_DOUBLE_RATE), holds=(), stall_at_s=None, seconds=14, link=link
    )


def _slow_entitlement(served: Site) -> None:
    def answer(handler: FileHandler) -> None:
        time.sleep(2)
        reply(200, b"{}", Content_Type="application/json")(handler)

    served.routes["/entitlement"] = answer


_MPD = "manifest.mpd"
_MP4 = page("native", "video.mp4")
_TWO_HOSTS = deliveries.redirected_over_two_hosts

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
    _without_stall(
        Case("progressive MP4, index last, 29.97 fps", "mp4, index last", _MP4, (NTSC,), quick=True),
        seconds=3,
    ),
    _without_stall(Case("progressive MP4, fragmented, silent", "mp4, fragmented", _MP4, (SILENT,))),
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
    _without_stall(Case("a quick seek", "fmp4", page("hlsjs", act="seek"))),
    Case(
        "a seek that waits",
        "fmp4",
        page("hlsjs", act="seekAhead"),
        holds=_LATE_LAST,
        stall_at_s=2.5,
        seconds=5,
    ),
    Case("a pause", "fmp4", page("hlsjs", act="pause"), holds=(), stall_at_s=2.5, seconds=5),
    Case("a rebuilt player", "fmp4", page("hlsjs", act="rebuild"), holds=(), stall_at_s=2.5, seconds=5),
    Case("a slow entitlement call", "fmp4", page("hlsjs", layout="entitlement"), delivery=_slow_entitlement),
    _without_stall(Case("a gap jump", "fmp4", page("hole"), quick=True), seconds=4),
    _without_stall(
        Case(
            "a switch replaces the buffer",
            "fmp4",
            page("hlsjs", act="switch"),
            (LOW, HIGH),
            switches=1,
            quick=True,
        ),
        seconds=7,
    ),
    _without_stall(
        Case(
            "a switch of bitrate alone",
            "ts",
            page("hlsjs", act="switch"),
            (HIGH, HIGH_DOUBLE_RATE),
            switches=1,
        ),
        seconds=7,
    ),
    _through_outage("own choice of quality through an outage, hls.js", "ts", page("hlsjs")),
    _through_outage("own choice of quality through an outage, dash.js", "fmp4", page("dashjs", _MPD)),
    _through_outage("own choice of quality through an outage, Shaka", "fmp4", page("shaka", _MPD)),
    _through_outage("own choice of quality through an outage, video.js", "ts", page("videojs")),
    _in_layout("in a cross-site iframe", "framed"),
    _in_layout("two cross-site iframes deep", "twiceFramed"),
    _in_layout("in a closed shadow root", "shadow"),
    Case("in a declarative closed shadow root", "mp4", "/closed.html", holds=_LATE_BYTES),
    _in_layout("in an iframe below the fold", "belowFold"),
    Case("fetching from a worker", "fmp4", page("workerFetch")),
    Case("MSE in a worker", "fmp4", page("workerSource")),
    _in_layout("beside a muted preview", "preview"),
    _in_layout("starts on a click on play", "click"),
    _in_layout("starts on a click on play, in an iframe", "framedClick"),
    _in_layout("starts on a click on the video", "clickOnVideo"),
    replace(_in_layout("after a skippable ad", "skippable"), ads=1),
    replace(_in_layout("after an unskippable ad", "unskippable", quick=True), ads=1),
    replace(_in_layout("after an ad known by its address", "knownByAddress"), ads=1),
    replace(_in_layout("after an unmarked ad", "unmarked"), ads=1),
    _without_stall(Case("with a mid-roll over it", "fmp4", page("hlsjs", layout="midRoll"), ads=1)),
    _without_stall(
        Case(
            "with a mid-roll in its place", "mp4", page("native", "video.mp4", layout="midRollInPlace"), ads=1
        )
    ),
    Case("HTTPS, redirects, two hosts, hls.js", "ts", page("hlsjs"), delivery=_TWO_HOSTS, tls=True),
    Case("HTTPS, redirects, two hosts, browser's HLS", "ts", page("native"), delivery=_TWO_HOSTS, tls=True),
    Case("byte ranges, dash.js", "fmp4, one file", page("dashjs", _MPD), holds=_LATE_BYTES),
    Case("byte ranges, browser's HLS", "fmp4, one file", page("native"), holds=_LATE_BYTES),
    Case("AES-128, hls.js", "ts", page("hlsjs"), delivery=deliveries.encrypted),
    Case("AES-128, browser's HLS", "ts", page("native"), delivery=deliveries.encrypted, quick=True),
)
