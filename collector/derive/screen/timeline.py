"""Defines a session's timeline, which says what was on screen at every moment. `accounting` builds it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from collector.derive.screen.lookup import INTO_FRAME_S
from collector.derive.screen.motion import MIN_FREEZE_S
from scoring.causes.evidence import FreezeReason
from storage.session import Stall

# "over" is the time between the video's end and the planned end of the session.
PlaybackState = Literal["starting", "playing", "ad", "waiting", "over"]
EndReason = Literal["video ended", "time up", "broken off", "source removed"]

# A wait for data, a pause or a reload is a stall as soon as it can be seen.
MIN_STALL_S = MIN_FREEZE_S


class StateSpan(NamedTuple):
    """Describes a stretch of wall time that was spent in one state."""

    state: PlaybackState
    start_s: float
    end_s: float


class PlayedFrame(NamedTuple):
    """Describes about one frame's worth of played media, whether or not the browser reported that frame."""

    time_s: float
    media_time_s: float
    duration_s: float
    width: int
    height: int

    @property
    def inner_position_s(self) -> float:
        """Returns a media time that lies in this frame, however its start was rounded."""
        return self.media_time_s + min(self.duration_s / 2, INTO_FRAME_S)


@dataclass(frozen=True)
class Timeline:
    """Records what was on screen from the opening of the page to the planned end of the session.

    Attributes:
        spans: The states, one after the other with no gap, up to the planned end or the recording's end.
        start_s: When the picture began to move.
        end_s: When watching ended.
        end_reason: Why it ended.
        frames: The content that was played, in order.
        stalls: The waits that a viewer would notice.
        stall_reasons: Why the picture froze in each of them.
        presented_frames: How many frames the browser put on screen.
        frameless_s: Played media for which no frames were due: held ones, and the first moments of stalls.
        skipped_s: Media that the player left out by seeking or by jumping over a hole.
        probe_wait_s: Waiting that the probe (the measuring host) caused, which is not a stall.
        unaccounted_s: Time that passed as playing, less the time that the played media takes.
        unwatched_s: How much of the planned watching time the recording lacks.
        final_freeze_s: If the picture was frozen at `end_s` and never moved again, for how long it was seen
            frozen, and otherwise 0. The recording can go on for a few seconds after `end_s`.
    """

    spans: tuple[StateSpan, ...]
    start_s: float
    end_s: float
    end_reason: EndReason
    frames: tuple[PlayedFrame, ...]
    stalls: tuple[Stall, ...]
    stall_reasons: tuple[FreezeReason, ...]
    presented_frames: int
    frameless_s: float
    skipped_s: float
    probe_wait_s: float
    unaccounted_s: float
    unwatched_s: float
    final_freeze_s: float

    def seconds_in(self, *states: PlaybackState) -> float:
        """Returns the wall time that was spent in any of these states."""
        return sum((span.end_s - span.start_s for span in self.spans if span.state in states), 0.0)

    @property
    def watched_s(self) -> float:
        """Returns the wall time since the start that went to the content, whether it played or not."""
        return self.seconds_in("playing", "waiting")

    @property
    def played_s(self) -> float:
        """Returns the length of the media that was played."""
        return sum(frame.duration_s for frame in self.frames)
