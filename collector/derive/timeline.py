"""What was on screen at every moment watched: which frame, and which of that time was a stall."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from collector.derive.freezes import Cause, cause_of_freeze
from collector.derive.start import first_frame_index, playback_start_s
from storage.recording import Frame, Video
from storage.session import Stall

SHORTEST_STALL_S = 0.1
# A frame or two between two freezes is not playback.
_SHORTEST_RUN_S = 0.15
# The first frame after a stall is shown a moment before the sound restarts the clock.
_RESTART_S = 0.25
# The picture runs dry a few frames before the sound. Those frames are dropped, but their time was played.
_DROPPED_AT_STALL_S = 0.5


class Shown(NamedTuple):
    """About a frame's worth of media that was played."""

    time_s: float
    media_time_s: float
    duration_s: float
    width: int
    height: int


@dataclass(frozen=True)
class Timeline:
    """`unexplained_s` is time for which the picture stood still although there was data to play."""

    start_s: float
    end_s: float
    end_reason: str
    shown: tuple[Shown, ...]
    stalls: tuple[Stall, ...]
    presented_frames: int
    unexplained_s: float

    @property
    def played_s(self) -> float:
        return sum(piece.duration_s for piece in self.shown)


def build_timeline(video: Video, seconds: float) -> Timeline | None:
    """None where the video never moved."""
    start_s = playback_start_s(video.events, video.frames)
    if start_s is None:
        return None
    end_s, end_reason = _end(video, start_s + seconds)
    frames = _frames_from(video, start_s)
    steps = _frame_durations(frames)
    shown: list[Shown] = []
    stalls: list[Stall] = []
    played_s = unexplained_s = 0.0
    presented = 0
    for this, following in pairwise(frames):
        if this.time_s >= end_s:
            break
        is_last = following is frames[-1]
        step_s = steps[this.width, this.height]
        rate = _rate(video, this.time_s)
        count = max(following.presented - this.presented, 1)
        advance_s = following.media_time_s - this.media_time_s
        wall_s = following.time_s - this.time_s
        frozen_from_s = this.time_s + count * step_s / rate
        cause: Cause | None = None
        if following.time_s - frozen_from_s > SHORTEST_STALL_S and not (
            is_last and end_reason == "video ended"
        ):
            cause = cause_of_freeze(video, this, following.time_s)
        length_s = count * step_s
        if (
            cause in (None, "unexplained")
            and 0 < advance_s <= wall_s * rate + SHORTEST_STALL_S
            and not is_last
        ):
            length_s = advance_s
        if following.time_s > end_s and end_reason != "video ended":
            length_s = min(length_s, round((end_s - this.time_s) * rate / step_s) * step_s)
        # Media that the playhead jumped over, or ran through behind a frozen picture, was never seen.
        if (
            cause == "stall"
            and frozen_from_s < end_s
            and length_s < advance_s <= length_s + _DROPPED_AT_STALL_S
        ):
            length_s = advance_s
        if length_s <= 0:
            break
        shown += _pieces(this, length_s, step_s, rate)
        played_s += length_s
        presented += count
        frozen_s = min(following.time_s, end_s) - frozen_from_s
        if cause == "stall" and frozen_s > 0:
            _add_stall(stalls, Stall(played_s, frozen_s, frozen_from_s, is_last or following.time_s >= end_s))
        elif cause == "unexplained":
            unexplained_s += max(frozen_s, 0)
    return Timeline(start_s, end_s, end_reason, tuple(shown), tuple(stalls), presented, unexplained_s)


def _end(video: Video, planned_s: float) -> tuple[float, str]:
    reasons = {"ended": "video ended", "emptied": "source removed"}
    ends = [(event.time_s, reasons[event.type]) for event in video.events if event.type in reasons]
    return min([(planned_s, "time up"), *ends[:1], (video.events[-1].time_s + 1e-6, "broken off")])


def _frames_from(video: Video, start_s: float) -> list[Frame]:
    """The frames from the start of motion, and one more to mark the page's last sign of life."""
    playing_s = next(event.time_s for event in video.events if event.type == "playing")
    origin = first_frame_index(video.frames, playing_s)
    later = [frame for frame in video.frames[origin + 1 :] if frame.time_s > start_s]
    frames = [video.frames[origin]._replace(time_s=start_s), *later]
    last = next(event for event in reversed(video.events) if event.type != "emptied")
    return [
        *frames,
        frames[-1]._replace(time_s=max(last.time_s, frames[-1].time_s), media_time_s=last.media_time_s),
    ]


def _frame_durations(frames: Sequence[Frame]) -> dict[tuple[int, int], float]:
    """How long a frame usually lasts, for each picture size."""
    steps = defaultdict(list)
    for this, following in pairwise(frames):
        if (advance_s := following.media_time_s - this.media_time_s) > 0:
            steps[this.width, this.height].append(advance_s / max(following.presented - this.presented, 1))
    overall = median_low([step for found in steps.values() for step in found] or [SHORTEST_STALL_S])
    return defaultdict(
        lambda: overall, {size: median_low(found) for size, found in steps.items() if len(found) >= 5}
    )


def _rate(video: Video, time_s: float) -> float:
    latest = max(bisect_right(video.events, time_s, key=lambda event: event.time_s) - 1, 0)
    return video.events[latest].rate or 1.0


def _pieces(frame: Frame, length_s: float, step_s: float, rate: float) -> Iterator[Shown]:
    """Frames that raised no callback, or were dropped, may lie in the next segment."""
    count = min(max(round(length_s / step_s), 1), 10_000)
    for index in range(count):
        offset_s = index * length_s / count
        yield Shown(
            frame.time_s + offset_s / rate,
            frame.media_time_s + offset_s,
            length_s / count,
            frame.width,
            frame.height,
        )


def _add_stall(stalls: list[Stall], stall: Stall) -> None:
    if stalls and stall.position_s - stalls[-1].position_s < _SHORTEST_RUN_S:
        if stall.duration_s < _RESTART_S:
            return
        before = stalls.pop()
        stall = replace(
            before, duration_s=before.duration_s + stall.duration_s, open_at_end=stall.open_at_end
        )
    stalls.append(stall)
