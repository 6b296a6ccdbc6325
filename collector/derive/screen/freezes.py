"""Why the picture stood still between two frames."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal

from storage.recording import ElementEvent, Frame, Video

Cause = Literal["stall", "seek", "pause", "unexplained"]

# Browsers stop with up to a few tenths of a second still buffered.
_DRY_BUFFER_S = 0.5
# A shorter seek is a player stepping over a hole or nudging a stuck decoder.
_SHORTEST_SEEK_S = 1.0
# A frame is reported for when it will be seen, which is a little after the event that ends it.
_LEAD_S = 0.1
# A player that takes longer than this over a hole has stalled in the viewer's eyes.
_LONGEST_JUMP_S = 2.0


def cause_of_freeze(video: Video, last: Frame, following: Frame) -> Cause:
    """What came first after `last`: a seek, a pause, or a lack of data.

    `waiting` alone will not do: when only the video runs dry, sound plays on and it fires 3 s late.
    """
    until_s = following.time_s
    first, stop = (
        bisect_left(video.events, t, key=lambda e: e.time_s) for t in (last.time_s - _LEAD_S, until_s)
    )
    events = video.events[first:stop]
    if first and _jumped_a_hole(video.events[first - 1 : first + 1], last, following):
        return "seek"
    underflows = [
        u for u in video.underflows if u.start_s < until_s and (u.end_s is None or u.end_s > last.time_s)
    ]
    slow_decoder = bool(underflows) and not any(underflow.lack_of_data for underflow in underflows)
    began: list[tuple[float, Cause]] = [(u.start_s, "stall") for u in underflows if u.lack_of_data]
    seeking = False
    for event in events:
        if event.type == "seeking":
            seeking = True
            if abs(event.media_time_s - last.media_time_s) > _SHORTEST_SEEK_S:
                began.append((event.time_s - _LEAD_S, "seek"))
        elif _is_dry(video, event) or (event.type == "waiting" and not seeking and not slow_decoder):
            began.append((event.time_s, "stall"))
        elif event.paused:
            began.append((event.time_s, "pause"))
    return min(began)[1] if began else "unexplained"


def _jumped_a_hole(before: Sequence[ElementEvent], last: Frame, following: Frame) -> bool:
    """The media after a hole in the stream was there all along, and the player soon went on with it."""
    hole_s = following.media_time_s - last.media_time_s
    if following.time_s - last.time_s > hole_s + _LONGEST_JUMP_S:
        return False
    return any(
        event.next_buffered_s is not None
        and abs(event.next_buffered_s - following.media_time_s) < _SHORTEST_SEEK_S
        for event in before
    )


def _is_dry(video: Video, event: ElementEvent) -> bool:
    """Some players hold the picture themselves while they refill, by a pause or a rate of 0."""
    at_end = (
        video.duration_s is not None and event.media_time_s + event.buffered_s >= video.duration_s - _LEAD_S
    )
    return (event.buffered_s < _DRY_BUFFER_S or event.rate == 0) and not at_end
