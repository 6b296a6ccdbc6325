"""Measures one case, and compares the result with the server's log and the pixels."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.testbed.cases import Case
from benchmarks.testbed.clips import AD, audio_kbps, segment_kbps
from benchmarks.testbed.ground_truth import Sighting, filming, freezes, motion_start
from benchmarks.testbed.packaging import package
from benchmarks.testbed.run import result_of, start_measuring
from benchmarks.testbed.site import Site, site

POSITION_TOLERANCE_S = 0.2
BITRATE_TOLERANCE_PCT = 3.0
_AD_TOLERANCE_S = 0.5

SessionJson = dict[str, Any]


@dataclass(frozen=True)
class Errors:
    """Measured less true. `wrong` lists what had to be exact and was not.

    `naive_stall_s` is the error of a listener that counts from each `waiting` to the next `playing`.
    """

    startup_s: float
    stall_s: float
    position_s: float
    bitrate_pct: float
    wrong: tuple[str, ...]
    naive_stall_s: float | None
    naive_false_stalls: int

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
    media = package(case.packaging, *case.clips)
    with site(media, *case.holds, link=case.link, tls=case.tls) as served, filming(folder / "tmp") as film:
        if case.delivery:
            case.delivery(served)
        options = ("--seconds", str(case.seconds), *["--insecure"] * case.tls)
        session = result_of(start_measuring(folder, served.url + case.path, *options))
    if session["mos"] is None:
        raise RuntimeError(f"{case.name}: {session['failure_reason'] or session['unknown']['mos']}")
    everything = film.sightings()
    seen = [sighting for sighting in everything if sighting.clip != AD]
    end = motion_start(seen) + case.seconds
    true_stalls = []
    if case.stall_at_s or case.link:
        seen = [sighting for sighting in seen if sighting.time < end]
        true_stalls = freezes([*seen, seen[-1]._replace(time=end)])
    true_stall_s = sum(freeze.duration_s for freeze in true_stalls)
    stalls = session["stalls"]
    wrong = _wrong_counts(case, session, seen, [sighting for sighting in everything if sighting.clip == AD])
    position_s = 0.0
    if len(stalls) != len(true_stalls) or bool(stalls) != bool(case.stall_at_s or case.link):
        wrong.append(f"stalls are {stalls}, and the pixels show {true_stalls}")
    elif stalls:
        # The server cannot know where part of a file or a slow link lets the player run dry.
        in_part = any(hold.from_s for hold in case.holds)
        at_s = true_stalls[0].media_time_s if in_part or case.stall_at_s is None else case.stall_at_s
        position_s = stalls[0]["position_s"] - (at_s - seen[0].frame / seen[0].clip.fps)
    bitrate_pct, mistaken = _segment_errors(session, seen)
    asked = _asked(served)
    naive = _naive_stalls_s(served, end)
    return Errors(
        startup_s=session["startup_delay_s"] - (motion_start(seen) - asked),
        stall_s=session["stall_duration_s"] - true_stall_s,
        position_s=position_s,
        bitrate_pct=bitrate_pct,
        wrong=(*wrong, *mistaken),
        naive_stall_s=None if naive is None else sum(naive) - true_stall_s,
        naive_false_stalls=max(len(naive or ()) - len(true_stalls), 0),
    )


def _asked(served: Site) -> float:
    """Returns when the viewer began to wait: at a click or an ad's end, or else as the player appeared."""
    first_notes = dict(reversed(served.notes))
    return first_notes.get("click") or first_notes.get("appeared") or served.first_media_request


def _wrong_counts(case: Case, session: SessionJson, seen: list[Sighting], ad: list[Sighting]) -> list[str]:
    wrong = []
    switches = sum(one.clip != two.clip for one, two in pairwise(seen)) if case.link else case.switches
    if session["switch_count"] != switches:
        wrong.append(f"{session['switch_count']} switches, not {switches}")
    ad_s = ad[-1].time - ad[0].time if ad else 0.0
    if session["ad_count"] != case.ads or abs(session["ad_s"] - ad_s) > _AD_TOLERANCE_S:
        wrong.append(f"{session['ad_count']} ads of {session['ad_s']} s, not {case.ads} of {ad_s:.2f} s")
    wrong += [session["unknown"][name] for name in ("throughput_kbps", "rtt_ms") if session[name] is None]
    return wrong


def _segment_errors(session: SessionJson, seen: list[Sighting]) -> tuple[float, list[str]]:
    """The worst error in a bitrate, and the segments whose format is not what was on screen."""
    ratios = [session["audio_bitrate_kbps"] / audio_kbps(seen[0].clip)] if seen[0].clip.audio else []
    mistaken = []
    for segment in session["segments"]:
        # Players differ in the time that they give the first frame.
        middle_s = (
            segment["media_time_s"] + segment["duration_s"] / 2 - session["segments"][0]["media_time_s"]
        )
        frame = seen[0].frame + int(middle_s * seen[0].clip.fps)
        clip = min(seen, key=lambda sighting: abs(sighting.frame - frame)).clip
        truth = (clip.width, clip.height, round(float(clip.fps), 3), clip.codec)
        if (found := tuple(segment[key] for key in ("width", "height", "fps", "codec"))) != truth:
            mistaken.append(f"the segment at {segment['start_s']} s is {found}, not {truth}")
        ratios.append(segment["bitrate_kbps"] / segment_kbps(clip)[frame // clip.frames_a_segment])
    return max(((ratio - 1) * 100 for ratio in ratios), key=abs), mistaken


def _naive_stalls_s(served: Site, end: float) -> list[float] | None:
    """None where the page could not listen to its video."""
    events = [(name, time) for name, time in served.notes if name in ("waiting", "playing") and time < end]
    first = next((index for index, (name, _) in enumerate(events) if name == "playing"), None)
    if first is None:
        return None
    return [
        after[1] - before[1]
        for before, after in pairwise([*events[first:], ("end", end)])
        if before[0] == "waiting"
    ]
