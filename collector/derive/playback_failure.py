"""Detects playback that stopped permanently before the video's end, and names the error that preceded it.

A player that is still waiting for data has a stall. One that has stopped trying has failed.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import inf

from collector.derive.network.downloads import Transfer
from collector.derive.network.failures import last_activity_s, latest_failure, trailing_empty_replies
from collector.derive.screen.lookup import is_removed
from collector.derive.screen.timeline import Timeline
from storage.recording import ElementEvent, Fault, PlayerError, Recording, Video

# A player that has stopped, and has asked for no media for this long, will not go on.
PLAYER_IDLE_TIMEOUT_S = 5.0
# A player has recovered from an error once it has played this much new media, or this much of any media.
_MIN_NEW_MEDIA_S = 1.0
_MIN_ANY_MEDIA_S = 3.0
# A server has stopped sending media after this many empty replies, with the picture frozen for this long.
_MIN_EMPTY_REPLIES = 3
_MIN_FROZEN_S = 2.0
# An `ended` event up to this long before the last frame still counts as the end of playback.
_ENDED_SLACK_S = 1.0
# The decoder misses a key up to this long before the last frame that it had already decoded is shown.
_MAX_DECODER_LEAD_S = 2.0


def has_stopped(video: Video, player_errors: Sequence[PlayerError]) -> bool:
    """Returns whether the player is no longer trying to play, going by the element's last event."""
    return video.events[-1].paused or is_removed(video) or bool(player_errors)


def unrecovered_error(video: Video) -> ElementEvent | None:
    """Returns the first media error after which the video never played properly again."""
    errors = [
        event for event in video.events if event.type == "error" and event.time_s > video.frames[0].time_s
    ]
    unrecovered, next_error_s = None, inf
    for error in reversed(errors):
        if _recovered_between(video, error.time_s, next_error_s):
            break
        unrecovered, next_error_s = error, error.time_s
    return unrecovered


def find_playback_failure(
    recording: Recording, video: Video, timeline: Timeline, requests: Sequence[Transfer]
) -> Fault | None:
    """Returns the fault of a video that started and then stopped permanently, or None if it did not."""
    if timeline.end_reason == "video ended":
        return None
    position = f"at {timeline.played_s:.1f} s"
    error = unrecovered_error(video)
    ends_in_a_stall = bool(timeline.stalls) and timeline.stalls[-1].open_at_end
    if error and (error.time_s < timeline.end_s or ends_in_a_stall):
        return fault_with_cause(f"the video broke off {position}", recording, video, requests)
    if not timeline.final_freeze_s:
        return None

    empty_replies = trailing_empty_replies(requests)
    if empty_replies >= _MIN_EMPTY_REPLIES and timeline.final_freeze_s >= _MIN_FROZEN_S:
        symptom = (
            f"the server stopped sending media {position}, and answered {empty_replies} requests with none"
        )
        if recording.empty_replies_are_wall:
            return Fault("invalid", f"a bot check stopped the probe: {symptom}")
        return Fault("failed", symptom)

    if _declared_an_end(video):
        what = "the live stream ended" if video.live else "the video ended before its end,"
        symptom = f"{what} {position}"
    elif _lacks_a_refused_licence(video, requests):
        symptom = f"the video could not be decrypted {position}"
    elif not _has_given_up(recording, video, timeline, requests):
        return None
    elif is_removed(video):
        symptom = f"the page took the video away {position}"
    else:
        symptom = f"the player stopped {position} and did not go on"
    return fault_with_cause(symptom, recording, video, requests)


def fault_with_cause(symptom: str, recording: Recording, video: Video, requests: Sequence[Transfer]) -> Fault:
    """Returns a fault that states `symptom`, followed by the request, media or player error behind it."""
    if failure := latest_failure(requests):
        return Fault(failure.status, f"{symptom}: {failure.reason}")
    errors = [event for event in video.events if event.type == "error"]
    if errors:
        error = unrecovered_error(video) or errors[-1]
        return Fault("failed", f"{symptom}: media error: {error.error or 'its message was not recorded'}")
    if recording.player_errors:
        message = recording.player_errors[-1].message
        return Fault("failed", f"{symptom}: the player reported an error: {message}")
    return Fault("failed", symptom)


def _declared_an_end(video: Video) -> bool:
    since_s = video.frames[-1].time_s - _ENDED_SLACK_S
    return any(event.type == "ended" and event.time_s >= since_s for event in video.events)


def _lacks_a_refused_licence(video: Video, requests: Sequence[Transfer]) -> bool:
    """Returns whether the picture has stopped for want of a key, and the last licence request was refused."""
    since_s = video.frames[-1].time_s - _MAX_DECODER_LEAD_S
    if not any(event.type == "waitingforkey" and event.time_s >= since_s for event in video.events):
        return False
    licences = [request for request in requests if request.role == "licence"]
    return bool(licences) and licences[-1].status >= 400


def _has_given_up(
    recording: Recording, video: Video, timeline: Timeline, requests: Sequence[Transfer]
) -> bool:
    """Returns whether the player has stopped, and neither its picture nor its requests move any more."""
    recorded_s = max(recording.ended_s or 0, video.events[-1].time_s, timeline.end_s)
    idle_s = min(timeline.final_freeze_s, recorded_s - last_activity_s(requests))
    return idle_s >= PLAYER_IDLE_TIMEOUT_S and has_stopped(video, recording.player_errors)


def _recovered_between(video: Video, from_s: float, until_s: float) -> bool:
    """Returns whether enough media played between two times to count as a recovery.

    New media counts for more, since a player that reloads after an error may repeat one second many times.
    """
    furthest_s = max((frame.media_time_s for frame in video.frames if frame.time_s <= from_s), default=0.0)
    frames = [frame for frame in video.frames if from_s < frame.time_s < until_s]
    played_s = new_s = 0.0
    for frame, next_frame in pairwise(frames):
        step_s = max(min(next_frame.media_time_s - frame.media_time_s, next_frame.time_s - frame.time_s), 0)
        played_s += step_s
        if video.live or frame.media_time_s >= furthest_s:
            new_s += step_s
    return new_s >= _MIN_NEW_MEDIA_S or played_s >= _MIN_ANY_MEDIA_S
