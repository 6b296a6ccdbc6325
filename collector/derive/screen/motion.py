"""Finds the evidence of playing: frames that advance, and frames that the media itself holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from collector.derive.screen.ads import Ads
from collector.derive.screen.freezes import events_between, state_at
from collector.derive.screen.start import first_frame_index
from storage.recording import Chunk, Frame, Video

# A frame that comes no later than this after its time does not look like a freeze.
SHORTEST_FREEZE_S = 0.1
# The first frame after a freeze stands until the sound has restarted the clock, and that prolongs the freeze.
_SHORTEST_RESTART_S = 0.02
# The browser is less exact about when a frame appears that the video holds for long.
_HELD_FRAME_SLACK_S = 0.5
_EARLY_SHARE = 0.6


class FrameStep(NamedTuple):
    """The way from one reported frame to the next.

    `frames` were presented in `length_s` of media, which plays at `rate` and has a frame each `frame_s`.
    The picture stands from `frozen_from_s` on, which is the time of `following` if it never does.
    """

    this: Frame
    following: Frame
    frames: int
    length_s: float
    frame_s: float
    rate: float
    frozen_from_s: float

    @property
    def held_s(self) -> float:
        """The media time for which the media itself held a frame, beyond a usual frame's."""
        beyond_s = self.length_s - self.frames * self.frame_s
        return beyond_s if beyond_s > SHORTEST_FREEZE_S else 0.0

    @property
    def advance_s(self) -> float:
        return self.following.media_time_s - self.this.media_time_s


def steps_of(video: Video, ads: Ads, start_s: float, last_s: float) -> Iterator[FrameStep]:
    """Yields steps that cover the time from the start of motion to `last_s` with no gap."""
    frames = _seen_frames(video, start_s, last_s)
    usual_s = _frame_durations(frames)
    holding = _holding_chunks(video, usual_s)
    # One more frame closes the last step. It has the playhead's position, but was never presented.
    closing = frames[-1]._replace(
        time_s=max(last_s, frames[-1].time_s), media_time_s=_last_position_s(video, last_s)
    )
    tolerance_s = SHORTEST_FREEZE_S
    for this, following in pairwise([*frames, closing]):
        frame_s, rate = usual_s[this.width, this.height], state_at(video, this.time_s).rate or 1.0
        advance_s, gap_s = following.media_time_s - this.media_time_s, following.time_s - this.time_s
        # A page that is busy misses callbacks, but the browser's count of presented frames goes on.
        count = max(min(following.presented - this.presented, round(abs(advance_s) / frame_s)), 1)
        length_s = count * frame_s
        if ads.seconds_between(this.time_s, following.time_s):  # The frames in between were the ad's.
            count, length_s = 1, frame_s
            frozen_from_s = min(this.time_s + frame_s / rate, following.time_s)
        elif gap_s - length_s / rate <= tolerance_s:
            frozen_from_s = following.time_s
            if following is not closing and frame_s / 4 < advance_s <= gap_s * rate + SHORTEST_FREEZE_S:
                length_s = advance_s
        else:
            length_s = max(length_s, _held_s(video, holding, this, following, rate))
            frozen_from_s = this.time_s + length_s / rate
            late_s = following.time_s - frozen_from_s
            if late_s <= tolerance_s or _is_jitter(video, this, following, length_s / count, late_s):
                frozen_from_s = following.time_s
        yield FrameStep(this, following, count, length_s, frame_s, rate, frozen_from_s)
        froze = following.time_s - frozen_from_s > SHORTEST_FREEZE_S
        tolerance_s = _SHORTEST_RESTART_S if froze else SHORTEST_FREEZE_S


def _seen_frames(video: Video, start_s: float, last_s: float) -> list[Frame]:
    """Returns the frames from the start of motion on that were new, in an element that was visible."""
    playing_s = next(event.time_s for event in video.events if event.type == "playing")
    origin = first_frame_index(video.frames, playing_s)
    frames = [video.frames[origin]._replace(time_s=start_s)]
    was_hidden = not all(event.area_px for event in video.events)
    unseen = 0
    for before, frame in pairwise(video.frames[origin:]):
        if was_hidden and not state_at(video, frame.time_s).area_px:
            unseen += frame.presented - before.presented
        elif frames[-1].time_s < frame.time_s <= last_s and frame.media_time_s != frames[-1].media_time_s:
            frames.append(frame._replace(presented=frame.presented - unseen) if unseen else frame)
    return frames


def _last_position_s(video: Video, last_s: float) -> float:
    reported = (event for event in reversed(video.events) if event.time_s <= last_s)
    return next((event.media_time_s for event in reported if event.type != "emptied"), 0.0)


def _frame_durations(frames: Sequence[Frame]) -> dict[tuple[int, int], float]:
    """Returns how long a frame usually lasts, for each picture size."""
    steps = defaultdict(list)
    for this, following in pairwise(frames):
        if (advance_s := following.media_time_s - this.media_time_s) > 0:
            steps[this.width, this.height].append(advance_s / max(following.presented - this.presented, 1))
    overall = median_low([step for found in steps.values() for step in found] or [SHORTEST_FREEZE_S])
    return defaultdict(
        lambda: overall, {size: median_low(found) for size, found in steps.items() if len(found) >= 5}
    )


def _holding_chunks(video: Video, usual_s: dict[tuple[int, int], float]) -> list[Chunk]:
    """Returns the chunks in which the media itself holds a frame."""
    pictures = [chunk for chunk in video.chunks if chunk.kind == "video"]
    holding = [chunk for chunk in pictures if _may_hold(chunk, usual_s)]
    # Where frames have only times, lost ones look like a held one, and players stretch a frame over the hole.
    # So in such a stream, holding must be the rule and not the exception.
    if video.from_timestamps and len(holding) < len(pictures) / 2:
        return []
    return holding


def _is_jitter(video: Video, this: Frame, following: Frame, frame_s: float, late_s: float) -> bool:
    """Whether a long frame only seems to stand. The browser can report one up to half of its time early."""
    if late_s > min(frame_s, 1) * _EARLY_SHARE:
        return False
    return not any(
        event.type in ("waiting", "pause", "seeking") and event.time_s > this.time_s
        for event in events_between(video, this.time_s, following.time_s)
    )


def _may_hold(chunk: Chunk, usual_s: dict[tuple[int, int], float]) -> bool:
    if chunk.longest_frame_s:
        return chunk.longest_frame_s > SHORTEST_FREEZE_S
    # In recordings from before 0.4.0, a held frame shows only in its chunk's low frame rate.
    return chunk.fps * usual_s[chunk.width, chunk.height] < 0.9


def _held_s(video: Video, holding: Sequence[Chunk], this: Frame, following: Frame, rate: float) -> float:
    """Returns for how much media time the video itself held `this` on screen, or 0 if it did not."""
    advance_s = following.media_time_s - this.media_time_s
    if not holding or advance_s > (following.time_s - this.time_s) * rate + _HELD_FRAME_SLACK_S:
        return 0.0
    if any(event.type == "seeking" for event in events_between(video, this.time_s, following.time_s)):
        return 0.0
    for chunk in holding:
        # With reordered frames, the long one can be listed a little beside where it is shown.
        is_near = abs(this.media_time_s - chunk.start_s - chunk.duration_s / 2) < chunk.duration_s / 2 + 0.2
        if is_near and advance_s <= (chunk.longest_frame_s or chunk.duration_s) + SHORTEST_FREEZE_S:
            return advance_s
    return 0.0
