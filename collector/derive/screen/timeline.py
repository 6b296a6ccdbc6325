"""Accounts for every moment of a session: starting, playing, in an ad, waiting, or past the video's end.

Playing needs evidence, which `motion` finds. All other time after the start is waiting, whatever the
element says of itself, and a wait is a stall unless it is too short to notice or the probe caused it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from collector.derive.screen.ads import Ads
from collector.derive.screen.content import Content
from collector.derive.screen.freezes import Reason, events_between, reason_for_freeze
from collector.derive.screen.motion import SHORTEST_FREEZE_S, FrameStep, steps_of
from storage.recording import Load, Recording, Video
from storage.session import Stall

State = Literal["starting", "playing", "ad", "waiting", "over"]

VIDEO_ENDED = "video ended"
# A wait for data, a pause or a reload is a stall as soon as it can be seen.
SHORTEST_STALL_S = SHORTEST_FREEZE_S
# A seek, a jump over a hole or a few dropped frames pass unnoticed if they are over within this time.
_BRIEF_S = 0.3
# Such waits are stalls after all if they add up to more than this time and this share of the watch.
_MAX_BRIEF_TOTAL_S = 1.0
_MAX_BRIEF_SHARE = 0.1
# A frame or two between two freezes is not playback.
_SHORTEST_RUN_S = 0.15
# The picture runs dry a few frames before the sound. Those frames are dropped, but their time was played.
_DROPPED_AT_STALL_S = 0.5
# Players nudge their playhead past small gaps, and no viewer misses anything by it.
_SHORTEST_SKIP_S = 1.0
_MAX_SOUND_OVERHANG_S = 3.0
# An element reports four times a second, so a longer silence means that it is gone or its page hangs.
_SILENT_S = 1.0


class Span(NamedTuple):
    """A stretch of wall time in one state."""

    state: State
    start_s: float
    end_s: float


class Shown(NamedTuple):
    """About a frame's worth of media that was played."""

    time_s: float
    media_time_s: float
    duration_s: float
    width: int
    height: int


@dataclass(frozen=True)
class Timeline:
    """What was on screen from the opening of the page to the end of the planned watch.

    Attributes:
        spans: They follow each other with no gap, up to the planned end or that of the recording.
        start_s: When the picture began to move.
        end_s: When the watch ended.
        frameless_s: Played media for which no frames were due: held ones, and the first moments of stalls.
        skipped_s: Media that the player left out by seeking or by jumping over a hole.
        probe_wait_s: Waiting that the probe itself caused, which is no stall.
        unaccounted_s: Time that passed as playing, less the time that the played media takes.
        unwatched_s: How much of the planned watch the recording lacks.
        standing_s: If the picture stood as the watch ended and never moved again, for how long it was
            seen to stand. The recording can go on for a few seconds after the watch.
    """

    spans: tuple[Span, ...]
    start_s: float
    end_s: float
    end_reason: str
    shown: tuple[Shown, ...]
    stalls: tuple[Stall, ...]
    presented_frames: int
    frameless_s: float
    skipped_s: float
    probe_wait_s: float
    unaccounted_s: float
    unwatched_s: float
    standing_s: float

    def seconds_in(self, *states: State) -> float:
        return sum((span.end_s - span.start_s for span in self.spans if span.state in states), 0.0)

    @property
    def watched_s(self) -> float:
        return self.seconds_in("playing", "waiting")

    @property
    def played_s(self) -> float:
        return sum(piece.duration_s for piece in self.shown)


class _Wait(NamedTuple):
    """A stretch in which the picture stood, as a stall if it proves to be one."""

    stall: Stall
    reason: Reason
    is_brief: bool


def build_timeline(content: Content, recording: Recording) -> Timeline | None:
    """Returns the session's timeline, or None where the content never moved."""
    video, start_s = content.video, content.start_s
    if video is None or start_s is None or start_s > (recorded_s := _recorded_until_s(video, recording)):
        return None
    planned_s = content.watched_until_s(recording.plan.seconds)
    ended_s = content.ended_s()
    if ended_s is not None and ended_s < planned_s:
        steps = list(steps_of(video, content.ads, start_s, max(ended_s, start_s)))
        end_s, end_reason = _end_of_picture(video, steps[-1], recording.load), VIDEO_ENDED
    else:
        steps = list(steps_of(video, content.ads, start_s, recorded_s))
        end_s = min(planned_s, recorded_s)
        end_reason = "time up" if planned_s <= recorded_s + 1e-6 else "broken off"
        if video.events[-1].type == "emptied" and video.events[-1].time_s < end_s + 1e-6:
            end_reason = "source removed"

    account = _Account(video, content.ads, recording.load, end_s)
    account.add_time("starting", 0.0, start_s)
    for step in steps:
        account.add_step(step, is_last=step is steps[-1])
    if end_reason == VIDEO_ENDED:
        account.spans.append(Span("over", end_s, max(planned_s, end_s)))

    standing_from_s = max(steps[-1].frozen_from_s, content.ads.last_end_s(recorded_s))
    stands = end_reason != VIDEO_ENDED and steps[-1].frozen_from_s < end_s
    return Timeline(
        spans=tuple(account.spans),
        start_s=start_s,
        end_s=end_s,
        end_reason=end_reason,
        shown=tuple(account.shown),
        stalls=_stalls(account.waits, end_s - start_s),
        presented_frames=account.presented,
        frameless_s=account.frameless_s,
        skipped_s=account.skipped_s,
        probe_wait_s=sum(wait.stall.duration_s for wait in account.waits if wait.reason == "probe"),
        unaccounted_s=account.unaccounted_s,
        unwatched_s=0.0 if end_reason == VIDEO_ENDED else planned_s - end_s,
        standing_s=max(recorded_s - standing_from_s, 0) if stands else 0.0,
    )


def _recorded_until_s(video: Video, recording: Recording) -> float:
    """Returns the time up to which it is known what the video showed."""
    last = video.events[-1]
    ended_s = recording.ended_s or max(each.events[-1].time_s for each in recording.videos)
    if last.type == "emptied" or ended_s - last.time_s > _SILENT_S:
        return max(ended_s, last.time_s)
    return max(last.time_s, video.frames[-1].time_s)


def _end_of_picture(video: Video, last: FrameStep, load: Sequence[Load]) -> float:
    """Returns when a video was over. Its sound may outlast its picture by a moment, and that is no wait."""
    frozen_s = last.following.time_s - last.frozen_from_s
    clock_stood = frozen_s - last.advance_s / last.rate > _DROPPED_AT_STALL_S
    ran_dry = frozen_s > _DROPPED_AT_STALL_S and (
        reason_for_freeze(video, last.this, last.following, load) == "no data"
    )
    if clock_stood or ran_dry or frozen_s > _MAX_SOUND_OVERHANG_S:
        return last.following.time_s
    return last.frozen_from_s


class _Account:
    """Books each step from frame to frame as playing, waiting or an ad, up to `end_s`."""

    def __init__(self, video: Video, ads: Ads, load: Sequence[Load], end_s: float) -> None:
        self._video = video
        self._ads = ads
        self._load = load
        self._end_s = end_s
        self._played_s = 0.0
        self.spans: list[Span] = []
        self.shown: list[Shown] = []
        self.waits: list[_Wait] = []
        self.presented = 0
        self.frameless_s = 0.0
        self.skipped_s = 0.0
        self.unaccounted_s = 0.0

    def add_time(self, state: State, from_s: float, until_s: float) -> float:
        """Books the time as `state`, but as `ad` where one showed. Returns how much went to `state`."""
        booked_s = 0.0
        for start_s, end_s, is_ad in self._ads.split(from_s, min(until_s, self._end_s)):
            own: State = "ad" if is_ad else state
            if self.spans and self.spans[-1].state == own:
                self.spans[-1] = self.spans[-1]._replace(end_s=end_s)
            else:
                self.spans.append(Span(own, start_s, end_s))
            if not is_ad:
                booked_s += end_s - start_s
        return booked_s

    def add_step(self, step: FrameStep, *, is_last: bool) -> None:
        this, following = step.this, step.following
        if this.time_s >= self._end_s:
            return
        held_s = step.held_s
        waits = list(self._waits_of(step, is_last=is_last))
        if self._only_dropped_frames(step, waits):
            step, waits = step._replace(length_s=step.advance_s, frozen_from_s=following.time_s), []
        if step.frozen_from_s > self._end_s:
            frames_left = round((self._end_s - this.time_s) * step.rate / step.frame_s)
            step = step._replace(length_s=min(step.length_s, frames_left * step.frame_s))
        self.unaccounted_s += self.add_time("playing", this.time_s, step.frozen_from_s)
        self.unaccounted_s -= step.length_s / step.rate
        self.add_time("waiting", step.frozen_from_s, following.time_s)

        dropped_s = 0.0
        if waits and not waits[0].is_brief and waits[0].reason in ("no data", "jump"):
            dropped_s = self._dropped_at_stall_s(step)
        if step.length_s > 0:
            self.shown += _pieces(step, dropped_s)
            self._played_s += step.length_s + dropped_s
            self.frameless_s += dropped_s + min(held_s, step.length_s)
            self.presented += min(step.frames, max(round(step.length_s / step.frame_s), 1))
        is_free_of_ads = not self._ads.seconds_between(this.time_s, following.time_s)
        if is_free_of_ads and not is_last and following.time_s < self._end_s:
            jump_s = step.advance_s - max(step.length_s, (following.time_s - this.time_s) * step.rate)
            self.skipped_s += jump_s if jump_s > _SHORTEST_SKIP_S else 0.0
        for wait in waits:
            self.waits.append(wait._replace(stall=replace(wait.stall, position_s=self._played_s)))

    def _waits_of(self, step: FrameStep, *, is_last: bool) -> Iterator[_Wait]:
        """Yields the step's freeze, in two waits if an ad interrupts it."""
        pieces = self._ads.split(step.frozen_from_s, step.following.time_s)
        beside_an_ad = any(is_ad for _, _, is_ad in pieces)
        for from_s, until_s, is_ad in pieces:
            if is_ad or from_s >= self._end_s:
                continue
            last = step.this._replace(time_s=from_s) if beside_an_ad else step.this
            reason = reason_for_freeze(self._video, last, step.following._replace(time_s=until_s), self._load)
            # The page's sign of an ad is seen up to a quarter of a second late.
            is_plain = reason in ("no data", "stopped") and not beside_an_ad
            is_brief = until_s - from_s <= (SHORTEST_STALL_S if is_plain else _BRIEF_S)
            is_open = until_s >= self._end_s and (is_last or until_s > self._end_s)
            yield _Wait(Stall(0.0, min(until_s, self._end_s) - from_s, from_s, is_open), reason, is_brief)

    def _only_dropped_frames(self, step: FrameStep, waits: Sequence[_Wait]) -> bool:
        """Whether the media ran on through a brief freeze. `presented_fps` tells of such frames."""
        if len(waits) != 1 or not waits[0].is_brief or waits[0].reason not in ("probe", "unexplained"):
            return False
        follows_a_wait = bool(self.spans) and self.spans[-1].state == "waiting"
        if follows_a_wait or self._ads.seconds_between(step.this.time_s, step.following.time_s):
            return False
        return (
            abs(step.advance_s / step.rate - (step.following.time_s - step.this.time_s)) <= SHORTEST_FREEZE_S
        )

    def _dropped_at_stall_s(self, step: FrameStep) -> float:
        """Returns the media between the last frame and the place where the sound stopped too."""
        events = events_between(self._video, step.this.time_s, step.following.time_s)
        halt = next((event for event in events if event.type in ("waiting", "seeking")), None)
        if halt is None or halt.type == "seeking":
            return 0.0
        for reached_s in (step.following.media_time_s, halt.media_time_s):
            dropped_s = reached_s - step.this.media_time_s - step.length_s
            if -step.frame_s < dropped_s <= _DROPPED_AT_STALL_S:
                return max(dropped_s, 0)
        return 0.0


def _pieces(step: FrameStep, dropped_s: float) -> Iterator[Shown]:
    """Yields a piece for each frame, since one that raised no callback may lie in the next segment."""
    frame, length_s = step.this, step.length_s + dropped_s
    # The frames that were dropped at a stall may never have arrived, so they go with the last that did.
    count = 1 if dropped_s else min(max(round(length_s / step.frame_s), 1), 10_000)
    for index in range(count):
        offset_s = index * length_s / count
        yield Shown(
            frame.time_s + offset_s / step.rate,
            frame.media_time_s + offset_s,
            length_s / count,
            frame.width,
            frame.height,
        )


def _stalls(waits: Sequence[_Wait], watch_s: float) -> tuple[Stall, ...]:
    joined: list[_Wait] = []
    for wait in waits:
        if wait.reason == "probe" and not wait.is_brief:
            continue
        if joined and wait.stall.position_s - joined[-1].stall.position_s < _SHORTEST_RUN_S:
            joined[-1] = _joined(joined[-1], wait)
        elif wait.reason != "probe":
            joined.append(wait)
    brief_s = sum(wait.stall.duration_s for wait in joined if wait.is_brief)
    stutters = brief_s > max(_MAX_BRIEF_TOTAL_S, _MAX_BRIEF_SHARE * watch_s)
    return tuple(wait.stall for wait in joined if stutters or not wait.is_brief)


def _joined(first: _Wait, second: _Wait) -> _Wait:
    duration_s = first.stall.duration_s + second.stall.duration_s
    stall = replace(first.stall, duration_s=duration_s, open_at_end=second.stall.open_at_end)
    return _Wait(stall, first.reason, first.is_brief and second.is_brief and duration_s <= _BRIEF_S)
