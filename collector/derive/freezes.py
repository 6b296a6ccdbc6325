"""Why the picture stood still between two frames."""

from bisect import bisect_left
from typing import Literal

from storage.recording import ElementEvent, Frame, Video

Cause = Literal["stall", "seek", "pause", "unexplained"]

# Browsers stop with up to a few tenths of a second still buffered.
_DRY_BUFFER_S = 0.5
# A shorter seek is a player stepping over a hole or nudging a stuck decoder.
_SHORTEST_SEEK_S = 1.0
# A frame is reported for when it will be seen, which is a little after the event that ends it.
_LEAD_S = 0.1


def cause_of_freeze(video: Video, last: Frame, until_s: float) -> Cause:
    """What came first after `last`: a seek, a pause, or a lack of data.

    `waiting` alone will not do: when only the video runs dry, sound plays on and it fires 3 s late.
    """
    first, stop = (
        bisect_left(video.events, t, key=lambda e: e.time_s) for t in (last.time_s - _LEAD_S, until_s)
    )
    events = video.events[first:stop]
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


def _is_dry(video: Video, event: ElementEvent) -> bool:
    """Some players hold the picture themselves while they refill, by a pause or a rate of 0."""
    at_end = (
        video.duration_s is not None and event.media_time_s + event.buffered_s >= video.duration_s - _LEAD_S
    )
    return (event.buffered_s < _DRY_BUFFER_S or event.rate == 0) and not at_end
