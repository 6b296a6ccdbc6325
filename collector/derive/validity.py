"""Whether a recording can be trusted to describe the service, and not the probe."""

from collections.abc import Sequence
from statistics import fmean

from collector.derive.metrics import Metrics, Unknown
from collector.derive.screen.timeline import Timeline
from storage.recording import Fault, Load

SHORTEST_PLAYED_S = 1.0
_MOST_UNEXPLAINED_SHARE = 0.1
_MOST_DROPPED_SHARE = 0.25
_DISPLAY_HZ = 60
_SATURATED_PCT = 95
# Starting a browser fills a small machine for a moment.
_SATURATED_FOR_S = 8.0


def is_saturated(load: Sequence[Load]) -> bool:
    return (
        bool(load)
        and load[-1].time_s >= _SATURATED_FOR_S
        and fmean(s.cpu_pct for s in load) >= _SATURATED_PCT
    )


def find_fault(timeline: Timeline | None, metrics: Metrics, load: Sequence[Load]) -> Fault | None:
    if timeline is None:
        return Fault("failed", "the video did not start")
    if timeline.unexplained_s > max(_MOST_UNEXPLAINED_SHARE * timeline.watched_s, 1):
        return Fault(
            "invalid",
            f"the probe was short of CPU: buffered video stood for {timeline.unexplained_s:.1f} s",
        )
    if is_saturated(load):
        return Fault("invalid", "the probe was short of CPU: every core was busy throughout")
    if timeline.played_s < SHORTEST_PLAYED_S:
        return Fault("failed", f"only {timeline.played_s:.2f} s of video played")
    encoded, presented = metrics["video_fps"], metrics["presented_fps"]
    if isinstance(encoded, Unknown):
        return Fault("invalid", f"the recording is incomplete: {encoded.reason}")
    assert isinstance(encoded, float)
    assert isinstance(presented, float)
    if (dropped := 1 - presented / min(encoded, _DISPLAY_HZ)) > _MOST_DROPPED_SHARE:
        return Fault(
            "invalid",
            f"{dropped:.0%} of the frames were not shown: the probe was short of CPU, or the page hid them",
        )
    return None
