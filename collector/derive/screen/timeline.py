"""What was on screen at every moment watched: which frame, and which of that time was a stall."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile
from statistics import median_low
from typing import NamedTuple

from collector.derive.screen.ads import Ads
from collector.derive.screen.content import Content
from collector.derive.screen.freezes import Cause, cause_of_freeze
from collector.derive.screen.start import first_frame_index
from storage.recording import ElementEvent, Frame, Video
from storage.session import Stall

SHORTEST_STALL_S = 0.1
# A frame or two between two freezes is not playback.
_SHORTEST_RUN_S = 0.15
# The first frame after a stall or an ad is shown a moment before the sound restarts the clock.
_RESTART_S = 0.25
# The picture runs dry a few frames before the sound. Those frames are dropped, but their time was played.
_DROPPED_AT_STALL_S = 0.5
# The browser is less exact about when a frame appears that the video holds for long.
_HELD_FRAME_SLACK_S = 0.5
_VIDEO_ENDED = "video ended"


class Shown(NamedTuple):
    """About a frame's worth of media that was played."""

    time_s: float
    media_time_s: float
    duration_s: float
    width: int
    height: int


@dataclass(frozen=True)
class Timeline:
    """`unexplained_s` is time for which playback stood still although there was data to play."""

    start_s: float
    end_s: float
    end_reason: str
    watched_s: float
    shown: tuple[Shown, ...]
    stalls: tuple[Stall, ...]
    presented_frames: int
    unexplained_s: float

    @property
    def played_s(self) -> float:
        return sum(piece.duration_s for piece in self.shown)


class _Step(NamedTuple):
    """From one reported frame to the next: `frames` in `length_s` of media, then perhaps a freeze."""

    frames: int
    length_s: float
    frozen_from_s: float
    cause: Cause | None


def build_timeline(content: Content, seconds: float) -> Timeline | None:
    """None where the content never moved."""
    video, start_s = content.video, content.start_s
    if video is None or start_s is None or start_s > video.events[-1].time_s:
        return None
    end_s, end_reason = _end(content, video, seconds)
    frames = _frames_from(video, start_s)
    frame_s = _frame_durations(frames)
    shown: list[Shown] = []
    stalls: list[Stall] = []
    played_s = unexplained_s = 0.0
    presented = 0
    for this, following in pairwise(frames):
        is_last = following is frames[-1]
        one_s, rate = frame_s[this.width, this.height], _rate(video, this.time_s)
        step = _step(video, content.ads, this, following, one_s, is_last=is_last)
        if end_reason == _VIDEO_ENDED:
            step = step._replace(length_s=one_s, cause=None) if is_last else step
        elif following.time_s > end_s and not (step.cause == "stall" and step.frozen_from_s < end_s):
            step = step._replace(
                length_s=min(step.length_s, round((end_s - this.time_s) * rate / one_s) * one_s)
            )
        if step.length_s <= 0 or this.time_s > end_s + SHORTEST_STALL_S:
            break
        shown += _pieces(this, step.length_s, step.length_s if step.cause == "stall" else one_s, rate)
        played_s += step.length_s
        presented += step.frames
        frozen_s = min(following.time_s, end_s) - step.frozen_from_s
        if step.cause == "stall" and frozen_s > 0:
            _add_stall(
                stalls, Stall(played_s, frozen_s, step.frozen_from_s, is_last or following.time_s >= end_s)
            )
        elif step.cause == "unexplained":
            unexplained_s += max(min(following.time_s, end_s) - this.time_s - step.length_s / rate, 0)
    watched_s = end_s - start_s - content.ads.seconds_between(start_s, end_s)
    return Timeline(
        start_s, end_s, end_reason, watched_s, tuple(shown), tuple(stalls), presented, unexplained_s
    )


def _step(video: Video, ads: Ads, this: Frame, following: Frame, frame_s: float, *, is_last: bool) -> _Step:
    if ads.seconds_between(this.time_s, following.time_s):
        resumed = this._replace(time_s=ads.last_end_s(following.time_s))
        waited = following.time_s - resumed.time_s > _RESTART_S
        return _Step(
            1, frame_s, resumed.time_s, cause_of_freeze(video, resumed, following) if waited else "pause"
        )
    rate = _rate(video, this.time_s)
    count = max(following.presented - this.presented, 1)
    frozen_from_s = this.time_s + count * frame_s / rate
    cause = (
        cause_of_freeze(video, this, following)
        if following.time_s - frozen_from_s > SHORTEST_STALL_S
        else None
    )
    # Media that the playhead jumped over, or ran through behind a frozen picture, was never seen.
    reached_s, most_s = [following.media_time_s], 0.0
    if cause == "stall" and (halt := _halt(video, this, following)):
        reached_s.append(halt.media_time_s)
        most_s = count * frame_s + _DROPPED_AT_STALL_S
    elif cause == "unexplained" or (cause is None and not is_last):
        most_s = (following.time_s - this.time_s) * rate + (
            _HELD_FRAME_SLACK_S if cause else SHORTEST_STALL_S
        )
    advances_s = (media_s - this.media_time_s for media_s in reached_s)
    length_s = next(
        (advance_s for advance_s in advances_s if frame_s / 4 < advance_s <= most_s), count * frame_s
    )
    return _Step(count, length_s, frozen_from_s, cause)


def _halt(video: Video, this: Frame, following: Frame) -> ElementEvent | None:
    """Where the sound stopped too."""
    first = bisect_right(video.events, this.time_s - SHORTEST_STALL_S, key=lambda event: event.time_s)
    between = takewhile(lambda event: event.time_s < following.time_s, islice(video.events, first, None))
    return next((event for event in between if event.type == "waiting"), None)


def _end(content: Content, video: Video, seconds: float) -> tuple[float, str]:
    ends = [(content.watched_until_s(seconds), "time up"), (video.events[-1].time_s + 1e-6, "broken off")]
    if stop := content.stop():
        ends.append((stop.time_s, _VIDEO_ENDED if stop.type == "ended" else "source removed"))
    return min(ends)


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
    for this, following in pairwise(frames[:-1]):
        if (advance_s := following.media_time_s - this.media_time_s) > 0:
            steps[this.width, this.height].append(advance_s / max(following.presented - this.presented, 1))
    overall = median_low([step for found in steps.values() for step in found] or [SHORTEST_STALL_S])
    return defaultdict(
        lambda: overall, {size: median_low(found) for size, found in steps.items() if len(found) >= 5}
    )


def _rate(video: Video, time_s: float) -> float:
    latest = max(bisect_right(video.events, time_s, key=lambda event: event.time_s) - 1, 0)
    return video.events[latest].rate or 1.0


def _pieces(frame: Frame, length_s: float, frame_s: float, rate: float) -> Iterator[Shown]:
    """Frames that raised no callback, or were dropped, may lie in the next segment."""
    count = min(max(round(length_s / frame_s), 1), 10_000)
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
