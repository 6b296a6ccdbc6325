"""Joins a video with its reloads.

Players reload their source, and pages rebuild their player. The recording then has a new video each time,
but the viewer sees one continuous video.
"""

from dataclasses import replace
from math import inf

from collector.derive.screen.lookup import first_event_s, frame_index_at, is_removed
from collector.derive.screen.start_and_end import playback_end_s, playback_start_s
from storage.recording import ElementEvent, Frame, Video

# Two videos whose durations differ by less than this are taken for the same content.
_SAME_DURATION_S = 1.0
# A player that hands over to a second element lets both play for a moment.
_OVERLAP_S = 0.5

# Indexes into `Recording.videos`.
VideoIndexes = tuple[int, ...]


def join_reloads(videos: dict[int, Video]) -> dict[VideoIndexes, Video]:
    """Returns each video joined with the later ones that resume it, under the indexes of all of them."""
    joined: dict[VideoIndexes, Video] = {}
    for index, video in videos.items():
        resumed = next((indexes for indexes in reversed(joined) if _resumes(joined[indexes], video)), None)
        if resumed is None:
            joined[(index,)] = video
        else:
            joined[(*resumed, index)] = _join(joined.pop(resumed), video)
    return joined


def _resumes(earlier: Video, later: Video) -> bool:
    """Returns whether `later` takes up the same content, or is about to, after `earlier` has stopped."""
    if later.source is None or playback_start_s(earlier) is None or playback_end_s(earlier):
        return False
    return _takes_over(earlier, later) and _is_same_content(earlier, later)


def _takes_over(earlier: Video, later: Video) -> bool:
    stopped_s = earlier.frames[-1].time_s - _OVERLAP_S
    loaded_s = later.events[0].time_s
    started_s = playback_start_s(later)
    if started_s is None:
        return is_removed(earlier) and loaded_s >= stopped_s
    if started_s < stopped_s:
        return False
    return is_removed(earlier) or earlier.events[-1].paused or loaded_s > stopped_s


def _is_same_content(earlier: Video, later: Video) -> bool:
    if earlier.live:
        return later.live is not False
    if later.duration_s is None or earlier.duration_s is None:
        return not later.live
    return abs(earlier.duration_s - later.duration_s) < _SAME_DURATION_S


def _join(earlier: Video, later: Video) -> Video:
    """Returns one video that is `earlier` up to the handover, and `later` from then on.

    A new source shows its first frame before it seeks to where the old one stopped. So its frames and
    positions count only from its `playing` event on.
    """
    last_frame = earlier.frames[-1]
    handover_s = max(later.events[0].time_s, last_frame.time_s)
    playing_s = first_event_s(later, "playing")
    if playing_s is None:
        playing_s, later_frames = inf, []
    else:
        since_playing = later.frames[frame_index_at(later.frames, playing_s) :]
        later_frames = [frame for frame in since_playing if frame.time_s > handover_s]

    events: list[ElementEvent] = [event for event in earlier.events if event.time_s <= handover_s]
    for event in later.events:
        if event.time_s < handover_s:
            continue
        if event.time_s < playing_s:
            event = replace(event, media_time_s=last_frame.media_time_s)
        events.append(event)

    closed_underflows = [
        replace(underflow, end_s=underflow.end_s or handover_s) for underflow in earlier.underflows
    ]
    known_changes = [
        count for count in (earlier.rendition_changes, later.rendition_changes) if count is not None
    ]
    later_unread = later.unread if later_frames else None
    return replace(
        earlier,
        element=later.element,
        events=tuple(events),
        frames=(*earlier.frames, *_numbered_after(last_frame, later_frames)),
        underflows=(*closed_underflows, *later.underflows),
        chunks=earlier.chunks + later.chunks,
        unread=earlier.unread or later_unread,
        pixels=(*(sample for sample in earlier.pixels if sample.time_s <= handover_s), *later.pixels),
        pixels_unread=earlier.pixels_unread or later.pixels_unread,
        rendition_changes=max(known_changes, default=None),
    )


def _numbered_after(last_frame: Frame, frames: list[Frame]) -> list[Frame]:
    """Continues the count of presented frames, which each source starts afresh."""
    if not frames:
        return []
    shift = last_frame.presented + 1 - frames[0].presented
    return [frame._replace(presented=frame.presented + shift) for frame in frames]
