"""Looks up the events and frames of a recorded video by time."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from storage.recording import ElementEvent, Frame, Video

# A position this far past a frame's start lies in that frame, however its start was rounded.
INTO_FRAME_S = 0.02
# A frame's time is when it is expected on screen, so it can be up to this much later than the event, such
# as `waiting`, that stopped playback on that frame.
FRAME_LEAD_S = 0.1


def state_at(video: Video, time_s: float) -> ElementEvent:
    """Returns the element's latest event at `time_s`, or else its first. An event holds the whole state."""
    index = bisect_right(video.events, time_s, key=lambda event: event.time_s) - 1
    return video.events[max(index, 0)]


def frame_index_at(frames: Sequence[Frame], time_s: float) -> int:
    """Returns the index of the frame that was on screen at `time_s`, or 0 if none was yet."""
    return max(bisect_right(frames, time_s, key=lambda frame: frame.time_s) - 1, 0)


def events_between(video: Video, from_s: float, until_s: float) -> Sequence[ElementEvent]:
    """Returns the events that may bear on a freeze between the times of two frames."""
    first = bisect_left(video.events, from_s - FRAME_LEAD_S, key=lambda event: event.time_s)
    stop = bisect_left(video.events, until_s, key=lambda event: event.time_s)
    return video.events[first:stop]


def first_event_s(video: Video, *types: str) -> float | None:
    """Returns the time of the first event that has one of these types, or None if there is none."""
    return next((event.time_s for event in video.events if event.type in types), None)


def is_removed(video: Video) -> bool:
    """Returns whether the last event shows the video's source as removed, or its element as hidden."""
    last = video.events[-1]
    return last.type == "emptied" or not last.area_px
