"""Builds a session's timeline, by putting every moment into exactly one state.

The states are starting, playing, in an ad, waiting, and past the video's end. Playing needs evidence, which
`motion` finds. All other time after the start is waiting, whatever the video element reports, and `stalls`
decides which waits are stalls.

A step is the time from one reported frame to the next. The probe is the measuring host.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from collector.derive.screen.ads import Ads
from collector.derive.screen.content import PageContent
from collector.derive.screen.freezes import reason_for_freeze
from collector.derive.screen.lookup import events_between
from collector.derive.screen.motion import MIN_FREEZE_S, FrameStep, frame_steps
from collector.derive.screen.stalls import PlaybackWait, select_stalls, waits_in_step
from collector.derive.screen.timeline import EndReason, PlaybackState, PlayedFrame, StateSpan, Timeline
from storage.recording import Load, Recording, Video
from storage.session import Stall

# When the buffer empties, the picture stops up to this long before the sound. That time counts as played.
_MAX_DROPPED_AT_STALL_S = 0.5
# A shorter jump does not count as skipped media, because players routinely step over small gaps.
_MIN_SKIP_S = 1.0
# A video's sound may outlast its picture by this much.
_MAX_SOUND_OVERHANG_S = 3.0
# An element reports four times a second, so a longer silence means that it is gone or its page hangs.
_MAX_SILENCE_S = 1.0
_ROUNDING_S = 1e-6
# Without this limit, a corrupt frame duration could create enough frames to exhaust the memory.
_MAX_FRAMES_PER_STEP = 10_000


def build_timeline(content: PageContent, recording: Recording) -> Timeline | None:
    """Returns the session's timeline, or None if the content never moved."""
    video, start_s, ads = content.video, content.start_s, content.ads
    if video is None or start_s is None:
        return None
    recorded_until_s = _recorded_until_s(video, recording)
    if start_s > recorded_until_s:
        return None

    planned_end_s = content.watched_until_s(recording.plan.seconds)
    video_end_s = content.ended_s()
    end_reason: EndReason
    unwatched_s = final_freeze_s = 0.0
    if video_end_s is not None and video_end_s < planned_end_s:
        steps = list(frame_steps(video, ads, start_s, max(video_end_s, start_s)))
        end_s = _picture_end_s(video, steps[-1], recording.load)
        end_reason = "video ended"
    else:
        steps = list(frame_steps(video, ads, start_s, recorded_until_s))
        end_s = min(planned_end_s, recorded_until_s)
        end_reason = _why_unfinished(video, planned_end_s, recorded_until_s)
        unwatched_s = planned_end_s - end_s
        if steps[-1].frozen_from_s < end_s:
            frozen_from_s = max(steps[-1].frozen_from_s, ads.last_end_s(recorded_until_s))
            final_freeze_s = max(recorded_until_s - frozen_from_s, 0)

    builder = _TimelineBuilder(video, ads, recording.load, end_s)
    builder.add_time("starting", 0.0, start_s)
    for step in steps:
        builder.add_step(step, is_last=step is steps[-1])
    if end_reason == "video ended":
        builder.spans.append(StateSpan("over", end_s, max(planned_end_s, end_s)))
    stalls = select_stalls(builder.waits, end_s - start_s)
    return Timeline(
        spans=tuple(builder.spans),
        start_s=start_s,
        end_s=end_s,
        end_reason=end_reason,
        frames=tuple(builder.frames),
        stalls=tuple(
            Stall(wait.position_s, wait.duration_s, wait.time_s, wait.open_at_end) for wait in stalls
        ),
        stall_reasons=tuple(wait.reason for wait in stalls),
        presented_frames=builder.presented_frames,
        frameless_s=builder.frameless_s,
        skipped_s=builder.skipped_s,
        probe_wait_s=sum(wait.duration_s for wait in builder.waits if wait.reason == "probe"),
        unaccounted_s=builder.unaccounted_s,
        unwatched_s=unwatched_s,
        final_freeze_s=final_freeze_s,
    )


def _recorded_until_s(video: Video, recording: Recording) -> float:
    """Returns the time up to which it is known what the video showed."""
    last = video.events[-1]
    recording_end_s = recording.ended_s or max(other.events[-1].time_s for other in recording.videos)
    if last.type == "emptied" or recording_end_s - last.time_s > _MAX_SILENCE_S:
        return max(recording_end_s, last.time_s)
    return max(last.time_s, video.frames[-1].time_s)


def _why_unfinished(video: Video, planned_end_s: float, recorded_until_s: float) -> EndReason:
    """Returns why watching stopped before the video's end."""
    last = video.events[-1]
    if last.type == "emptied" and last.time_s < min(planned_end_s, recorded_until_s) + _ROUNDING_S:
        return "source removed"
    return "time up" if planned_end_s <= recorded_until_s + _ROUNDING_S else "broken off"


def _picture_end_s(video: Video, last: FrameStep, load: Sequence[Load]) -> float:
    """Returns when a video was over. Its sound may outlast its picture by a moment, and that is no wait."""
    frozen_s = last.next_frame.time_s - last.frozen_from_s
    playhead_stopped = frozen_s - last.advance_s / last.rate > _MAX_DROPPED_AT_STALL_S
    ran_dry = (
        frozen_s > _MAX_DROPPED_AT_STALL_S
        and reason_for_freeze(video, last.frame, last.next_frame, load) == "no data"
    )
    if playhead_stopped or ran_dry or frozen_s > _MAX_SOUND_OVERHANG_S:
        return last.next_frame.time_s
    return last.frozen_from_s


class _TimelineBuilder:
    """Adds up the steps from frame to frame, up to `end_s`. Its totals become those of the `Timeline`."""

    def __init__(self, video: Video, ads: Ads, load: Sequence[Load], end_s: float) -> None:
        self._video = video
        self._ads = ads
        self._load = load
        self._end_s = end_s
        self._played_s = 0.0
        self.spans: list[StateSpan] = []
        self.frames: list[PlayedFrame] = []
        self.waits: list[PlaybackWait] = []
        self.presented_frames = 0
        self.frameless_s = 0.0
        self.skipped_s = 0.0
        self.unaccounted_s = 0.0

    def add_time(self, state: PlaybackState, from_s: float, until_s: float) -> float:
        """Adds the time as `state`, or as "ad" where an ad showed. Returns the seconds added as `state`."""
        added_s = 0.0
        for start_s, end_s, is_ad in self._ads.split(from_s, min(until_s, self._end_s)):
            slice_state: PlaybackState = "ad" if is_ad else state
            if self.spans and self.spans[-1].state == slice_state:
                self.spans[-1] = StateSpan(slice_state, self.spans[-1].start_s, end_s)
            else:
                self.spans.append(StateSpan(slice_state, start_s, end_s))
            if not is_ad:
                added_s += end_s - start_s
        return added_s

    def add_step(self, step: FrameStep, *, is_last: bool) -> None:
        """Adds the step's playing time, its waiting time, and the media that it played or skipped."""
        if step.frame.time_s >= self._end_s:
            return
        held_s = step.held_s  # This depends on `step.played_s`, so it is read before that is adjusted.
        waits = list(waits_in_step(step, self._video, self._ads, self._load, self._end_s, is_last=is_last))
        if self._only_dropped_frames(step, waits):
            step = step._replace(played_s=step.advance_s, frozen_from_s=step.next_frame.time_s)
            waits = []
        if step.frozen_from_s > self._end_s:
            frames_left = round((self._end_s - step.frame.time_s) * step.rate / step.usual_frame_s)
            step = step._replace(played_s=min(step.played_s, frames_left * step.usual_frame_s))

        self.unaccounted_s += self.add_time("playing", step.frame.time_s, step.frozen_from_s)
        self.unaccounted_s -= step.played_s / step.rate
        self.add_time("waiting", step.frozen_from_s, step.next_frame.time_s)
        if step.played_s > 0:
            self._add_played_media(step, held_s, self._dropped_at_stall_s(step, waits))
        if not is_last:
            self._add_skipped_media(step)
        for wait in waits:
            self.waits.append(replace(wait, position_s=self._played_s))

    def _add_played_media(self, step: FrameStep, held_s: float, dropped_s: float) -> None:
        self.frames += _played_frames(step, dropped_s)
        self._played_s += step.played_s + dropped_s
        self.frameless_s += dropped_s + min(held_s, step.played_s)
        self.presented_frames += min(step.frame_count, max(round(step.played_s / step.usual_frame_s), 1))

    def _add_skipped_media(self, step: FrameStep) -> None:
        jump_s = step.advance_s - max(step.played_s, step.elapsed_s * step.rate)
        if jump_s > _MIN_SKIP_S and step.next_frame.time_s < self._end_s and not self._overlaps_an_ad(step):
            self.skipped_s += jump_s

    def _overlaps_an_ad(self, step: FrameStep) -> bool:
        return self._ads.seconds_between(step.frame.time_s, step.next_frame.time_s) > 0

    def _only_dropped_frames(self, step: FrameStep, waits: Sequence[PlaybackWait]) -> bool:
        """Returns whether the media ran on through a brief freeze, which only lowers `presented_fps`."""
        if len(waits) != 1 or not waits[0].is_brief or waits[0].reason not in ("probe", "unexplained"):
            return False
        follows_a_wait = bool(self.spans) and self.spans[-1].state == "waiting"
        if follows_a_wait or self._overlaps_an_ad(step):
            return False
        return abs(step.advance_s / step.rate - step.elapsed_s) <= MIN_FREEZE_S

    def _dropped_at_stall_s(self, step: FrameStep, waits: Sequence[PlaybackWait]) -> float:
        """Returns the media between the last frame before a stall and the place where the sound stopped."""
        if not waits or waits[0].is_brief or waits[0].reason not in ("no data", "jump"):
            return 0.0
        events = events_between(self._video, step.frame.time_s, step.next_frame.time_s)
        halt = next((event for event in events if event.type in ("waiting", "seeking")), None)
        if halt is None or halt.type == "seeking":
            return 0.0
        for stopped_at_s in (step.next_frame.media_time_s, halt.media_time_s):
            dropped_s = stopped_at_s - step.frame.media_time_s - step.played_s
            if -step.usual_frame_s < dropped_s <= _MAX_DROPPED_AT_STALL_S:
                return max(dropped_s, 0)
        return 0.0


def _played_frames(step: FrameStep, dropped_s: float) -> Iterator[PlayedFrame]:
    """Yields every frame of a step, since a frame that was not reported may belong to the next segment."""
    frame, played_s = step.frame, step.played_s + dropped_s
    count = min(max(round(played_s / step.usual_frame_s), 1), _MAX_FRAMES_PER_STEP)
    # Frames that were dropped at a stall may never have been downloaded, so their time is added to `frame`.
    if dropped_s:
        count = 1
    for index in range(count):
        offset_s = index * played_s / count
        time_s = frame.time_s + offset_s / step.rate
        yield PlayedFrame(time_s, frame.media_time_s + offset_s, played_s / count, frame.width, frame.height)
