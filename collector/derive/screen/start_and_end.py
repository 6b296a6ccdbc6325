"""Finds when a video began to move and when it reached its end, whatever its element reports."""

from itertools import islice

from collector.derive.screen.lookup import first_event_s, frame_index_at
from storage.recording import ElementEvent, Video

# Playback has started once the picture has advanced by this much.
_MIN_MOTION_S = 0.1
# A player that gives up may declare the stream over, or jump to its end. So an end with more than this much
# media unplayed before it does not count as the video's end.
_MAX_MISSING_S = 3.0
# Some pages remove a video this long before its last frame. The same span before the end is searched for a
# jump or an error.
_LAST_MOMENT_S = 1.0
# Some players stop on the last frame with no `ended` event, up to this far from the stated duration.
_MAX_UNPLAYED_TAIL_S = 0.5
_TYPICAL_FRAME_S = 0.04


def playback_start_s(video: Video) -> float | None:
    """Returns when the picture began to move, or None if it has not.

    A first frame can stand on screen long before that, and `playing` can fire just before a long wait.
    So this finds the first tenth of a second of motion, and counts back from it.
    """
    playing_s = first_event_s(video, "playing")
    if playing_s is None or not video.frames:
        return None
    first_index = frame_index_at(video.frames, playing_s)
    first = video.frames[first_index]
    for frame in islice(video.frames, first_index + 1, None):
        advance_s = abs(frame.media_time_s - first.media_time_s)
        if advance_s >= _MIN_MOTION_S:
            return max(playing_s, first.time_s, frame.time_s - advance_s)
    return None


def playback_end_s(video: Video) -> float | None:
    """Returns when the video reached its end, or None if it has not. A live stream has no end to reach."""
    if video.duration_s is None or not video.frames:
        return None
    for event in video.events:
        if event.type == "ended" and _is_true_end(video, event, video.duration_s):
            return event.time_s
    may_be_live = video.open_ended_s is not None and video.live is None
    if not may_be_live and _stopped_at_the_end(video, video.duration_s):
        return video.frames[-1].time_s + _TYPICAL_FRAME_S
    return None


def _is_true_end(video: Video, ended: ElementEvent, duration_s: float) -> bool:
    if ended.time_s < video.frames[0].time_s or duration_s - ended.media_time_s > _MAX_MISSING_S:
        return False
    return not _skipped_ahead(video, ended.time_s, ended.media_time_s, ended.rate)


def _stopped_at_the_end(video: Video, duration_s: float) -> bool:
    """Returns whether the picture played up to the end and stopped there, with no `ended` event."""
    last_frame, last_event = video.frames[-1], video.events[-1]
    if last_event.type == "emptied":
        max_missing_s = _LAST_MOMENT_S
    elif last_event.time_s - last_frame.time_s > _LAST_MOMENT_S:
        max_missing_s = _MAX_UNPLAYED_TAIL_S
    else:  # It may still be moving.
        return False
    if duration_s - last_frame.media_time_s > max_missing_s:
        return False
    since_s = last_frame.time_s - _LAST_MOMENT_S
    if any(event.type == "error" and event.time_s > since_s for event in video.events):
        return False
    return not _skipped_ahead(video, last_frame.time_s, last_frame.media_time_s, last_event.rate)


def _skipped_ahead(video: Video, time_s: float, media_time_s: float, rate: float) -> bool:
    """Returns whether the playhead came to `media_time_s` by a jump in the moment before `time_s`."""
    earlier = video.frames[frame_index_at(video.frames, time_s - _LAST_MOMENT_S)]
    playable_s = (time_s - earlier.time_s) * max(rate, 1)
    return media_time_s - earlier.media_time_s - playable_s > _MAX_MISSING_S
