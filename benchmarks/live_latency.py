"""Compares `live_latency_s` with the truth from the pixels: python -m benchmarks.live_latency [WORD...]

A local live source has a known clock, and each frame carries its number. A second connection films the tab,
so the true latency of a frame is when it was filmed, less when it was produced. With WORDs, only the cases
whose name has one of them run. The exit status is 1 if any case is unknown or more than 0.2 s off.
"""

import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.testbed.clips import HIGH
from benchmarks.testbed.deliveries import encrypted
from benchmarks.testbed.faults.players import INLINE_SCALE, page_files
from benchmarks.testbed.ground_truth import Film, filming
from benchmarks.testbed.live_source import Clock, LiveSource
from benchmarks.testbed.packaging import package
from benchmarks.testbed.run import start_measuring, wait_for_session
from benchmarks.testbed.site import site

_TARGET_S = 0.2
_CLIP = replace(HIGH, seconds=44)
_WATCH_S = 6
_WATCH_WITH_OUTAGE_S = 18
_OUTAGE_S = (1.5, 11.0)
_HLS_PLAYERS = ("native", "hlsjs", "videojs", "shaka", "xgplayer")
_DASH_PLAYERS = ("dashjs", "shaka", "rxplayer")


@dataclass(frozen=True)
class _Case:
    """Describes one session. `stream` is "HLS TS", "HLS TS AES-128", "HLS fMP4" or "DASH"."""

    stream: str
    player: str
    clock: Clock = "manifest"
    outage: bool = False

    @property
    def name(self) -> str:
        return f"{self.stream}, {self.player}, {self.clock}" + (", outage" if self.outage else "")


_CASES = (
    *(_Case("HLS TS", player) for player in (*_HLS_PLAYERS, "clappr", "vidstack", "mux")),
    *(_Case("HLS fMP4", player) for player in _HLS_PLAYERS),
    *(_Case("DASH", player) for player in _DASH_PLAYERS),
    _Case("HLS TS AES-128", "hlsjs"),
    _Case("DASH", "dashjs", "reference"),
    _Case("DASH", "shaka", "prft"),
    _Case("HLS fMP4", "hlsjs", "prft"),
    _Case("HLS fMP4", "native", "prft"),
    *(_Case("HLS TS", player, outage=True) for player in ("native", "hlsjs", "videojs", "shaka")),
    _Case("HLS fMP4", "native", outage=True),
    _Case("DASH", "dashjs", outage=True),
)


def _measure(case: _Case) -> tuple[dict[str, Any], float | None]:
    """Returns the case's session, and its true latency if anything played."""
    media = package("ts" if "TS" in case.stream else "fmp4", _CLIP)
    with site(media) as served, tempfile.TemporaryDirectory() as name:
        for file in page_files():
            (served.root / file.name).symlink_to(file)
        if "AES" in case.stream:
            encrypted(served)
        source = LiveSource(served, case.clock, _OUTAGE_S if case.outage else (0.0, 0.0))
        source.add_routes()
        manifest = "manifest.mpd" if case.stream == "DASH" else "master.m3u8"
        url = f"{served.url}/stock_player.html?player={case.player}&src=/{manifest}&live=1"
        seconds = _WATCH_WITH_OUTAGE_S if case.outage else _WATCH_S
        options = ("--seconds", str(seconds), "--timeout", "10", "--display", "640x360")
        with filming(Path(name) / "tmp") as film:
            session = wait_for_session(start_measuring(Path(name), url, *options))
        return session, _true_latency_s(film, source, session)


def _true_latency_s(film: Film, source: LiveSource, session: dict[str, Any]) -> float | None:
    """Returns the mean latency of the frames that were filmed while the session watched."""
    if session["first_frame_s"] is None:
        return None
    start = datetime.fromisoformat(session["started_at"]).timestamp() + session["first_frame_s"]
    return source.mean_latency_s(film.sightings((1.0, INLINE_SCALE)), start, start + session["watched_s"])


def main() -> int:
    """Prints a row for each case, and returns the exit status."""
    words = sys.argv[1:]
    missed = False
    print("| stream, player, clock | stalled, s | true, s | measured, s | error, s |\n|---|---|---|---|---|")
    for case in _CASES:
        if words and not any(word in case.name for word in words):
            continue
        session, true_s = _measure(case)
        measured_s = session["live_latency_s"]
        if measured_s is None or true_s is None:
            missed = True
            result = f"| | {session['failure_reason'] or session['unknown']['live_latency_s']} |"
        else:
            missed |= abs(measured_s - true_s) > _TARGET_S
            result = f"{session['stall_duration_s']:.1f} | {true_s:.3f} | {measured_s:.3f}"
            result += f" | {measured_s - true_s:+.3f}"
        print(f"| {case.name} | {result} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
