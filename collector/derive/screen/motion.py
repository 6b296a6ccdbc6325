"""Finds the evidence of playing: frames that advance, and still frames that are part of the video.

The browser reports each frame that it puts on screen. A long gap between two reports has one of three causes:

- The page was busy and missed some callbacks. The browser's count of presented frames went on.
- The media holds one frame for long, as a slide show does. The chunks (the delivered pieces of media) show
  such a "held" frame.
- The picture froze.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from statistics import median_low
from typing import NamedTuple

from collector.derive.screen.ads import Ads
from collector.derive.screen.lookup import events_between, frame_index_at, state_at
from storage.recording import Chunk, Frame, Video

# A frame that comes no later than this after its time does not look like a freeze.
MIN_FREEZE_S = 0.1
# The first frame after a freeze stays on screen until the sound has restarted the clock, which prolongs the
# freeze. So this lower threshold replaces `MIN_FREEZE_S` for that frame.
_MIN_RESTART_FREEZE_S = 0.02
# The browser's timing of a held frame can be off by this much.
_HELD_FRAME_SLACK_S = 0.5
# The browser can report a held frame early, by up to this share of the frame's duration.
_MAX_EARLY_SHARE = 0.6
# With reordered frames, a held frame can be shown up to this far outside the chunk that lists it.
_REORDER_SLACK_S = 0.2
# A chunk with less than this share of the usual frame rate holds a frame.
_MIN_STEADY_FPS_SHARE = 0.9
# A picture size needs this many steps to have a usual frame duration of its own.
_MIN_STEPS_PER_SIZE = 5

# How long a frame usually lasts, by the picture's width and height.
_FrameDurations = dict[tuple[int, int], float]


class FrameStep(NamedTuple):
    """Describes the time from one reported frame to the next: the picture plays, and then it may freeze.

    Attributes:
        frame: The frame that begins the step.
        next_frame: The frame that ends it.
        frame_count: How many frames were presented, including those whose callback was missed.
        played_s: How much media time those frames cover.
        usual_frame_s: How long a frame of this size usually lasts.
        rate: The playback rate.
        frozen_from_s: When the picture froze, or the time of `next_frame` if it did not.
    """

    frame: Frame
    next_frame: Frame
    frame_count: int
    played_s: float
    usual_frame_s: float
    rate: float
    frozen_from_s: float

    @property
    def held_s(self) -> float:
        """Returns the media time for which the media itself held a frame, beyond a usual frame's."""
        extra_s = self.played_s - self.frame_count * self.usual_frame_s
        return extra_s if extra_s > MIN_FREEZE_S else 0.0

    @property
    def advance_s(self) -> float:
        """Returns how far the position in the media moved, whether by playing or by a jump."""
        return self.next_frame.media_time_s - self.frame.media_time_s

    @property
    def elapsed_s(self) -> float:
        """Returns how much wall time the step took."""
        return self.next_frame.time_s - self.frame.time_s


def frame_steps(video: Video, ads: Ads, start_s: float, end_s: float) -> Iterator[FrameStep]:
    """Yields steps that cover the time from the start of motion, `start_s`, to `end_s` with no gap."""
    frames = _visible_frames(video, start_s, end_s)
    usual_durations_s = _usual_frame_durations(frames)
    holding_chunks = _chunks_with_held_frames(video, usual_durations_s)
    # One more frame closes the last step. It has the playhead's position, but was never presented.
    closing = frames[-1]._replace(
        time_s=max(end_s, frames[-1].time_s), media_time_s=_position_s(video, end_s)
    )
    tolerance_s = MIN_FREEZE_S
    for frame, next_frame in pairwise([*frames, closing]):
        usual_s = usual_durations_s[frame.width, frame.height]
        rate = state_at(video, frame.time_s).rate or 1.0
        advance_s = next_frame.media_time_s - frame.media_time_s
        elapsed_s = next_frame.time_s - frame.time_s
        # The browser's count of presented frames is limited to the number that fit into the media's advance.
        frame_count = max(min(next_frame.presented - frame.presented, round(abs(advance_s) / usual_s)), 1)
        played_s = frame_count * usual_s

        if ads.seconds_between(frame.time_s, next_frame.time_s):
            # The frames in between were the ad's.
            frame_count, played_s = 1, usual_s
            frozen_from_s = min(frame.time_s + usual_s / rate, next_frame.time_s)
        elif elapsed_s - played_s / rate <= tolerance_s:
            # The next frame came on time. Unless the position jumped, its advance is the exact played time.
            frozen_from_s = next_frame.time_s
            if next_frame is not closing and usual_s / 4 < advance_s <= elapsed_s * rate + MIN_FREEZE_S:
                played_s = advance_s
        else:
            # The next frame came late. Whatever a held frame does not explain is a freeze.
            played_s = max(played_s, _held_s(video, holding_chunks, frame, next_frame, rate))
            frozen_from_s = frame.time_s + played_s / rate
            late_s = next_frame.time_s - frozen_from_s
            if late_s <= tolerance_s or _is_jitter(video, frame, next_frame, played_s / frame_count, late_s):
                frozen_from_s = next_frame.time_s

        yield FrameStep(frame, next_frame, frame_count, played_s, usual_s, rate, frozen_from_s)
        froze = next_frame.time_s - frozen_from_s > MIN_FREEZE_S
        tolerance_s = _MIN_RESTART_FREEZE_S if froze else MIN_FREEZE_S


def _visible_frames(video: Video, start_s: float, end_s: float) -> list[Frame]:
    """Returns the frames from the start of motion on that were new, in an element that was visible."""
    playing_s = next(event.time_s for event in video.events if event.type == "playing")
    first = frame_index_at(video.frames, playing_s)
    frames = [video.frames[first]._replace(time_s=start_s)]
    was_ever_hidden = not all(event.area_px for event in video.events)
    hidden_count = 0
    for previous, frame in pairwise(video.frames[first:]):
        if was_ever_hidden and not state_at(video, frame.time_s).area_px:
            hidden_count += frame.presented - previous.presented
        elif frames[-1].time_s < frame.time_s <= end_s and frame.media_time_s != frames[-1].media_time_s:
            if hidden_count:
                frame = frame._replace(presented=frame.presented - hidden_count)
            frames.append(frame)
    return frames


def _position_s(video: Video, time_s: float) -> float:
    """Returns the playhead's last position up to `time_s`, before a removal of the source reset it."""
    for event in reversed(video.events):
        if event.time_s <= time_s and event.type != "emptied":
            return event.media_time_s
    return 0.0


def _usual_frame_durations(frames: Sequence[Frame]) -> _FrameDurations:
    """Returns each picture size's median frame duration. A rare size gets the median of all frames."""
    durations_by_size = defaultdict(list)
    for frame, next_frame in pairwise(frames):
        advance_s = next_frame.media_time_s - frame.media_time_s
        if advance_s > 0:
            frame_count = max(next_frame.presented - frame.presented, 1)
            durations_by_size[frame.width, frame.height].append(advance_s / frame_count)
    all_durations_s = list(chain.from_iterable(durations_by_size.values()))
    overall_s = median_low(all_durations_s) if all_durations_s else MIN_FREEZE_S
    usual_durations_s: _FrameDurations = defaultdict(lambda: overall_s)
    for size, durations_s in durations_by_size.items():
        if len(durations_s) >= _MIN_STEPS_PER_SIZE:
            usual_durations_s[size] = median_low(durations_s)
    return usual_durations_s


def _chunks_with_held_frames(video: Video, usual_durations_s: _FrameDurations) -> list[Chunk]:
    video_chunks = [chunk for chunk in video.chunks if chunk.kind == "video"]
    holding = [chunk for chunk in video_chunks if _may_hold_a_frame(chunk, usual_durations_s)]
    # Where frames have timestamps but no durations, a run of lost frames looks like one held frame.
    # So in such a stream, held frames are believed only if at least half of the chunks have them.
    if video.from_timestamps and len(holding) < len(video_chunks) / 2:
        return []
    return holding


def _may_hold_a_frame(chunk: Chunk, usual_durations_s: _FrameDurations) -> bool:
    if chunk.longest_frame_s:
        return chunk.longest_frame_s > MIN_FREEZE_S
    # In recordings from before 0.4.0, a held frame shows only in its chunk's low frame rate.
    return chunk.fps * usual_durations_s[chunk.width, chunk.height] < _MIN_STEADY_FPS_SHARE


def _held_s(
    video: Video, holding_chunks: Sequence[Chunk], frame: Frame, next_frame: Frame, rate: float
) -> float:
    """Returns for how much media time the video itself held `frame` on screen, or 0 if it did not."""
    advance_s = next_frame.media_time_s - frame.media_time_s
    if not holding_chunks or advance_s > (next_frame.time_s - frame.time_s) * rate + _HELD_FRAME_SLACK_S:
        return 0.0
    if any(event.type == "seeking" for event in events_between(video, frame.time_s, next_frame.time_s)):
        return 0.0
    for chunk in holding_chunks:
        half_s = chunk.duration_s / 2
        is_in_chunk = abs(frame.media_time_s - chunk.start_s - half_s) < half_s + _REORDER_SLACK_S
        if is_in_chunk and advance_s <= (chunk.longest_frame_s or chunk.duration_s) + MIN_FREEZE_S:
            return advance_s
    return 0.0


def _is_jitter(video: Video, frame: Frame, next_frame: Frame, duration_s: float, late_s: float) -> bool:
    """Returns whether a long frame only seems to last `late_s` too long, because it was reported early."""
    if late_s > min(duration_s, 1) * _MAX_EARLY_SHARE:
        return False
    return not any(
        event.type in ("waiting", "pause", "seeking") and event.time_s > frame.time_s
        for event in events_between(video, frame.time_s, next_frame.time_s)
    )
