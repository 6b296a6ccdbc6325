"""Determines why the picture froze between two frames.

The viewer waited, whatever the reason. The reason decides how short a wait may pass unnoticed, and whether
the probe (the measuring host) caused the wait.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from collector.derive.screen.lookup import FRAME_LEAD_S, events_between, state_at
from scoring.causes.evidence import FreezeReason
from storage.recording import ElementEvent, Frame, Load, Video

# Browsers stop with up to a few tenths of a second still buffered.
_DRY_BUFFER_S = 0.5
# A player that steps over a hole in the stream resumes within this distance of the hole's end.
_HOLE_EDGE_S = 1.0
_BUSY_CPU_PCT = 90
# The load is sampled twice a second, so a sample this late shows that the whole probe was held up.
_LATE_SAMPLE_S = 1.0


def reason_for_freeze(video: Video, frozen: Frame, next_frame: Frame, load: Sequence[Load]) -> FreezeReason:
    """Returns why no frame came between `frozen` and `next_frame`. The strongest evidence is tried first."""
    events = events_between(video, frozen.time_s, next_frame.time_s)
    event_types = {event.type for event in events}
    if event_types & {"loadstart", "emptied", "error"}:
        return "stopped"
    if "seeking" in event_types or _jumped_a_hole(video, frozen, next_frame):
        return "jump"

    # When only the video runs dry, the sound plays on and `waiting` fires 3 s late. The browser's media log
    # reports the underflow at once.
    underflows = [
        underflow
        for underflow in video.underflows
        if underflow.start_s < next_frame.time_s
        and (underflow.end_s is None or underflow.end_s > frozen.time_s)
    ]
    if any(underflow.lack_of_data for underflow in underflows):
        return "no data"
    if any(_buffer_is_dry(video, event) for event in events):
        return "no data"
    if any(event.paused or event.rate == 0 or not event.area_px for event in events):
        return "stopped"
    if underflows:  # The data was there, and the decoder did not keep up with it.
        return "probe"
    if "waiting" in event_types:
        return "no data"
    return "probe" if probe_was_busy(load, frozen.time_s, next_frame.time_s) else "unexplained"


def _jumped_a_hole(video: Video, frozen: Frame, next_frame: Frame) -> bool:
    """Returns whether the picture went on with media that had been waiting beyond a hole in the stream."""
    after_hole_s = state_at(video, frozen.time_s).next_buffered_s
    return after_hole_s is not None and abs(after_hole_s - next_frame.media_time_s) < _HOLE_EDGE_S


def _buffer_is_dry(video: Video, event: ElementEvent) -> bool:
    buffered_until_s = event.media_time_s + event.buffered_s
    if video.duration_s is not None and buffered_until_s >= video.duration_s - FRAME_LEAD_S:
        return False  # There is nothing left to buffer.
    return event.buffered_s < _DRY_BUFFER_S


def probe_was_busy(load: Sequence[Load], from_s: float, until_s: float) -> bool:
    """Returns whether the probe was busy or held up for most of that time."""
    first = max(bisect_left(load, from_s, key=lambda sample: sample.time_s) - 1, 0)
    stop = bisect_left(load, until_s, key=lambda sample: sample.time_s) + 1
    busy_s = 0.0
    for previous, sample in pairwise(load[first:stop]):
        if sample.cpu_pct >= _BUSY_CPU_PCT or sample.time_s - previous.time_s > _LATE_SAMPLE_S:
            busy_s += max(min(sample.time_s, until_s) - max(previous.time_s, from_s), 0)
    return busy_s > (until_s - from_s) / 2
