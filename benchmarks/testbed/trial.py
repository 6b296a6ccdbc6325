"""Measures one case, and compares the result with the server's log and the pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.testbed.cases import Case
from benchmarks.testbed.clips import audio_kbps, segment_kbps
from benchmarks.testbed.packaging import package
from benchmarks.testbed.run import result_of, start_measuring
from benchmarks.testbed.site import site
from benchmarks.testbed.witness import Sighting, filming, freezes, motion_start

POSITION_TOLERANCE_S = 0.2
BITRATE_TOLERANCE_PCT = 3.0


@dataclass(frozen=True)
class Errors:
    """Measured less true. `wrong` lists what had to be exact and was not."""

    startup_s: float
    stall_s: float
    position_s: float
    bitrate_pct: float
    wrong: tuple[str, ...]

    def misses(self, case: Case) -> list[str]:
        limits = {
            "startup_s": case.tolerance_s,
            "stall_s": case.tolerance_s,
            "position_s": POSITION_TOLERANCE_S,
            "bitrate_pct": BITRATE_TOLERANCE_PCT,
        }
        over = [name for name, limit in limits.items() if abs(getattr(self, name)) > limit]
        return [*self.wrong, *(f"{name} is off by {getattr(self, name):.3f}" for name in over)]


def run_trial(case: Case, folder: Path) -> Errors:
    with site(package(case.packaging, *case.clips), *case.holds) as served, filming(folder / "tmp") as film:
        options = ("--seconds", str(case.seconds), *case.options)
        session = result_of(start_measuring(folder, served.url + case.path, *options))
    if session["mos"] is None:
        raise RuntimeError(f"{case.name}: {session['failure_reason'] or session['unknown']['mos']}")
    seen = film.sightings()
    true_stalls = [] if case.stall_at_s is None else freezes(seen)
    stalls = session["stalls"]
    wrong = []
    if not len(stalls) == len(true_stalls) == (case.stall_at_s is not None):
        wrong.append(f"stalls are {stalls}, and the pixels show {true_stalls}")
    if session["switch_count"] != case.switches:
        wrong.append(f"{session['switch_count']} switches, not {case.switches}")
    bitrate_errors = (
        [_bitrate_error_pct(session["audio_bitrate_kbps"], audio_kbps(seen[0].clip))]
        if seen[0].clip.audio
        else []
    )
    for segment in session["segments"]:
        shown = _on_screen(segment, session, seen)
        clip = shown.clip
        truth = (clip.width, clip.height, round(float(clip.fps), 3), clip.codec)
        if (found := tuple(segment[key] for key in ("width", "height", "fps", "codec"))) != truth:
            wrong.append(f"the segment at {segment['start_s']} s is {found}, not {truth}")
        true_kbps = segment_kbps(clip)[shown.frame // clip.frames_a_segment]
        bitrate_errors.append(_bitrate_error_pct(segment["bitrate_kbps"], true_kbps))
    return Errors(
        startup_s=session["startup_delay_s"] - (motion_start(seen) - served.first_media_request),
        stall_s=session["stall_duration_s"] - sum(freeze.duration_s for freeze in true_stalls),
        position_s=stalls[0]["position_s"] - case.stall_at_s if stalls and case.stall_at_s else 0.0,
        bitrate_pct=max(bitrate_errors, key=abs),
        wrong=tuple(wrong),
    )


def _bitrate_error_pct(measured: float, true: float) -> float:
    return (measured / true - 1) * 100


def _on_screen(segment: dict[str, Any], session: dict[str, Any], seen: list[Sighting]) -> Sighting:
    """The frame seen in the middle of a segment. Players differ in the first frame's time."""
    media_s = segment["media_time_s"] + segment["duration_s"] / 2 - session["segments"][0]["media_time_s"]
    frame = seen[0].frame + int(media_s * seen[0].clip.fps)
    return min(seen, key=lambda sighting: abs(sighting.frame - frame))
