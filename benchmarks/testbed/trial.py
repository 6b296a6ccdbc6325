"""Measures one case, and compares the result with the server's log and the pixels."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.testbed.cases import Case
from benchmarks.testbed.clips import AD, audio_kbps, segment_kbps
from benchmarks.testbed.ground_truth import Freeze, Sighting, filming, find_freezes, motion_start
from benchmarks.testbed.packaging import package
from benchmarks.testbed.run import start_measuring, wait_for_session
from benchmarks.testbed.site import Site, site

POSITION_TOLERANCE_S = 0.2
BITRATE_TOLERANCE_PCT = 3.0
_AD_TOLERANCE_S = 0.5

SessionJson = dict[str, Any]


@dataclass(frozen=True)
class TrialErrors:
    """Holds one trial's errors, each as the measured value minus the true one.

    Attributes:
        position_s: The error in the media time of the first stall.
        bitrate_pct: The worst error among the bitrates of the sound and of the segments.
        wrong: A message for each thing that had to be exact and was not.
        naive_stall_s: The error of the baseline, a listener that counts from each `waiting` event to the
            next `playing`. It is None where the page could not listen to its video.
        naive_false_stalls: How many more stalls the baseline counted than there were.
    """

    startup_s: float
    stall_s: float
    position_s: float
    bitrate_pct: float
    wrong: tuple[str, ...]
    naive_stall_s: float | None
    naive_false_stalls: int

    def misses(self, case: Case) -> list[str]:
        """Returns a message for each error that the case does not tolerate."""
        limits = {
            "startup_s": case.tolerance_s,
            "stall_s": case.tolerance_s,
            "position_s": POSITION_TOLERANCE_S,
            "bitrate_pct": BITRATE_TOLERANCE_PCT,
        }
        over = [name for name, limit in limits.items() if abs(getattr(self, name)) > limit]
        return [*self.wrong, *(f"{name} is off by {getattr(self, name):.3f}" for name in over)]


def run_trial(case: Case, folder: Path) -> TrialErrors:
    """Measures the case in a filmed browser, with its files in `folder`, and returns the errors."""
    options = ["--seconds", str(case.seconds)]
    if case.tls:
        options.append("--insecure")
    media = package(case.packaging, *case.clips)
    with site(media, *case.holds, link=case.link, tls=case.tls) as served, filming(folder / "tmp") as film:
        if case.delivery:
            case.delivery(served)
        session = wait_for_session(start_measuring(folder, served.url + case.path, *options))
    if session["mos"] is None:
        raise RuntimeError(f"{case.name}: {session['failure_reason'] or session['unknown']['mos']}")
    return _compare(case, session, served, film.sightings())


def _compare(case: Case, session: SessionJson, served: Site, sightings: list[Sighting]) -> TrialErrors:
    ad = [sighting for sighting in sightings if sighting.clip == AD]
    content = [sighting for sighting in sightings if sighting.clip != AD]
    end = motion_start(content) + case.seconds
    should_stall = bool(case.stall_at_s or case.link)
    true_stalls = []
    if should_stall:
        content = [sighting for sighting in content if sighting.time < end]
        # A last sighting at the end closes a freeze that is still going on.
        true_stalls = find_freezes([*content, content[-1]._replace(time=end)])
    true_stall_s = sum(freeze.duration_s for freeze in true_stalls)
    true_startup_s = motion_start(content) - _wait_start(served)

    stalls = session["stalls"]
    wrong = _wrong_counts(case, session, content, ad)
    position_s = 0.0
    if len(stalls) != len(true_stalls) or bool(stalls) != should_stall:
        wrong.append(f"stalls are {stalls}, and the pixels show {true_stalls}")
    elif stalls:
        first_frame_s = content[0].frame / content[0].clip.fps
        position_s = stalls[0]["position_s"] - (_true_stall_media_s(case, true_stalls[0]) - first_frame_s)
    bitrate_pct, wrong_segments = _segment_errors(session, content)
    naive_stalls_s = _naive_stalls_s(served, end)
    return TrialErrors(
        startup_s=session["startup_delay_s"] - true_startup_s,
        stall_s=session["stall_duration_s"] - true_stall_s,
        position_s=position_s,
        bitrate_pct=bitrate_pct,
        wrong=(*wrong, *wrong_segments),
        naive_stall_s=None if naive_stalls_s is None else sum(naive_stalls_s) - true_stall_s,
        naive_false_stalls=max(len(naive_stalls_s or ()) - len(true_stalls), 0),
    )


def _true_stall_media_s(case: Case, freeze: Freeze) -> float:
    # The server cannot know where part of a file or a slow link lets the player run dry.
    if case.stall_at_s is None or any(hold.from_s for hold in case.holds):
        return freeze.media_time_s
    return case.stall_at_s


def _wait_start(served: Site) -> float:
    """Returns when the viewer began to wait: at a click or an ad's end, or else as the player appeared."""
    first_notes = dict(reversed(served.notes))
    return first_notes.get("click") or first_notes.get("appeared") or served.first_media_request


def _wrong_counts(case: Case, session: SessionJson, content: list[Sighting], ad: list[Sighting]) -> list[str]:
    wrong = []
    switches = sum(one.clip != two.clip for one, two in pairwise(content)) if case.link else case.switches
    if session["switch_count"] != switches:
        wrong.append(f"{session['switch_count']} switches, not {switches}")
    ad_s = ad[-1].time - ad[0].time if ad else 0.0
    if session["ad_count"] != case.ads or abs(session["ad_s"] - ad_s) > _AD_TOLERANCE_S:
        wrong.append(f"{session['ad_count']} ads of {session['ad_s']} s, not {case.ads} of {ad_s:.2f} s")
    wrong += [session["unknown"][name] for name in ("throughput_kbps", "rtt_ms") if session[name] is None]
    return wrong


def _segment_errors(session: SessionJson, content: list[Sighting]) -> tuple[float, list[str]]:
    """Returns the worst error in a bitrate, and a message for each segment whose format was not shown."""
    ratios = []
    if content[0].clip.audio:
        ratios.append(session["audio_bitrate_kbps"] / audio_kbps(content[0].clip))
    wrong_segments = []
    for segment in session["segments"]:
        # Players differ in the time that they give the first frame.
        middle_s = (
            segment["media_time_s"] + segment["duration_s"] / 2 - session["segments"][0]["media_time_s"]
        )
        frame = content[0].frame + int(middle_s * content[0].clip.fps)
        clip = min(content, key=lambda sighting: abs(sighting.frame - frame)).clip
        truth = (clip.width, clip.height, round(float(clip.fps), 3), clip.codec)
        measured = tuple(segment[key] for key in ("width", "height", "fps", "codec"))
        if measured != truth:
            wrong_segments.append(f"the segment at {segment['start_s']} s is {measured}, not {truth}")
        ratios.append(segment["bitrate_kbps"] / segment_kbps(clip)[frame // clip.frames_per_segment])
    return max(((ratio - 1) * 100 for ratio in ratios), key=abs), wrong_segments


def _naive_stalls_s(served: Site, end: float) -> list[float] | None:
    """Returns the stalls' lengths as the baseline counts them, or None if it never heard `playing`."""
    events = [(name, time) for name, time in served.notes if name in ("waiting", "playing") and time < end]
    first = next((index for index, (name, _) in enumerate(events) if name == "playing"), None)
    if first is None:
        return None
    stalls_s = []
    for (name, began), (_, ended) in pairwise([*events[first:], ("end", end)]):
        if name == "waiting":
            stalls_s.append(ended - began)
    return stalls_s
