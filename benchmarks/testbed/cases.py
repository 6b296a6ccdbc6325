"""The cells of the accuracy matrix: what is played, how, and what the server withholds."""

from dataclasses import dataclass

from benchmarks.testbed.clips import HIGH, HIGH_AND_RICHER, LOW, NTSC, SILENT, Clip
from benchmarks.testbed.site import Hold

# The first segment comes a second late, and the third 1.5 s after it was needed.
LATE_START = Hold(r"/0-1\.", 1.0)
LATE_THIRD = (LATE_START, Hold(r"/\d-3\.", 6.7))
LATE_PICTURE = (Hold(r"/0-3\.", 6.0),)


@dataclass(frozen=True)
class Case:
    """`stall_at_s` is where the withheld media begins. `quick` cases run with the tests."""

    name: str
    packaging: str
    path: str
    clips: tuple[Clip, ...] = (HIGH,)
    holds: tuple[Hold, ...] = LATE_THIRD
    stall_at_s: float | None = 4.0
    switches: int = 0
    seconds: float = 7.0
    options: tuple[str, ...] = ()
    tolerance_s: float = 0.1
    quick: bool = False


def _page(player: str, source: str = "master.m3u8", **more: str) -> str:
    return f"/watch.html?player={player}&src={source}" + "".join(
        f"&{key}={value}" for key, value in more.items()
    )


def _calm(name: str, packaging: str, path: str, *clips: Clip, switches: int = 0, quick: bool = False) -> Case:
    return Case(
        name, packaging, path, clips or (HIGH,), (), None, switches, 7.0 if switches else 5.0, quick=quick
    )


CASES = (
    Case("hls.js, fMP4", "fmp4", _page("hlsjs")),
    Case("hls.js, TS", "ts", _page("hlsjs"), quick=True),
    Case("dash.js", "fmp4", _page("dashjs", "manifest.mpd")),
    Case("Shaka, DASH", "fmp4", _page("shaka", "manifest.mpd"), quick=True),
    Case("hand-written MSE player", "fmp4", _page("pieces"), quick=True),
    Case("browser's HLS, fMP4", "fmp4", _page("native"), tolerance_s=0.3),
    Case("browser's HLS, TS", "ts", "/master.m3u8", tolerance_s=0.3, quick=True),
    Case("progressive MP4", "mp4", "/video.mp4", holds=(Hold("video.mp4", 5.7, offset=410_000),), quick=True),
    _calm("progressive MP4, index last, 29.97 fps", "mp4, index last", "/video.mp4", NTSC, quick=True),
    _calm("progressive MP4, fragmented, silent", "mp4, fragmented", "/video.mp4", SILENT),
    Case("picture alone freezes, dash.js", "fmp4", "/manifest.mpd", holds=LATE_PICTURE, quick=True),
    Case(
        "picture alone freezes, Shaka",
        "fmp4",
        "/manifest.mpd",
        holds=LATE_PICTURE,
        options=("--player", "shaka"),
    ),
    _calm("a seek", "fmp4", _page("hlsjs", act="seek")),
    _calm("a pause", "fmp4", _page("hlsjs", act="pause")),
    _calm(
        "a switch replaces the buffer",
        "fmp4",
        _page("hlsjs", act="switch"),
        LOW,
        HIGH,
        switches=1,
        quick=True,
    ),
    _calm("a switch of bitrate alone", "ts", _page("hlsjs", act="switch"), HIGH, HIGH_AND_RICHER, switches=1),
)
