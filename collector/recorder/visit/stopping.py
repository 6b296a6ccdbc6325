"""Decides when a video that has started has been watched for long enough.

The "content" is the page's main video, as opposed to its ads and previews.
"""

from collector.derive.playback_failure import PLAYER_IDLE_TIMEOUT_S, has_stopped, unrecovered_error
from collector.derive.screen.ads import HANDOVER_S, MAX_UNMARKED_AD_S
from collector.derive.screen.content import PageContent
from collector.recorder.capture.logs import VisitLogs
from storage.recording import Plan

# How long a page with only a preview gets to show its real player.
_PREVIEW_TIMEOUT_S = 5.0
# A player that has stopped when the time is up gets this long to show whether it has given up.
_OVERTIME_S = PLAYER_IDLE_TIMEOUT_S + 0.5
# The page reports an ad that is still running up to this much later.
_AD_REPORT_LAG_S = 0.5


def is_watch_over(
    content: PageContent, plan: Plan, logs: VisitLogs, now_s: float, *, on_player_page: bool
) -> bool:
    """Returns whether the recording can end: the video has ended, its time is up, or its player gave up.

    Our own player page has neither previews nor clips that prove to be ads, so it waits for neither.
    """
    video = content.video
    if video is None or content.start_s is None:
        return False
    if not on_player_page and content.only_preview and now_s - content.start_s < _PREVIEW_TIMEOUT_S:
        return False
    planned_end_s = content.watched_until_s(plan.seconds)
    video_ended_s = content.ended_s()
    if video_ended_s is not None and video_ended_s < planned_end_s:
        # A short clip may prove to be an ad, if a longer video follows it soon.
        may_be_ad = not on_player_page and (video.duration_s or 0) <= MAX_UNMARKED_AD_S
        return not may_be_ad or now_s - video_ended_s > HANDOVER_S
    if content.ads.showing(now_s) and now_s < planned_end_s + _AD_REPORT_LAG_S:
        return False
    if unrecovered_error(video) or has_stopped(video, logs.page.player_errors):
        return _has_waited_for_recovery(content, plan, logs, now_s, planned_end_s)
    return video.events[-1].time_s >= planned_end_s


def _has_waited_for_recovery(
    content: PageContent, plan: Plan, logs: VisitLogs, now_s: float, planned_end_s: float
) -> bool:
    """Returns whether a player that has stopped has had long enough to recover."""
    video = content.video
    assert video is not None
    error = unrecovered_error(video)
    last_event, last_frame_s = video.events[-1], video.frames[-1].time_s
    last_active_s = max(
        last_frame_s, content.ads.last_end_s(now_s), logs.network.last_media_activity_s(now_s)
    )
    # An emptied element sends no more reports, so its state is known up to now.
    known_until_s = now_s if last_event.type == "emptied" else last_event.time_s
    if known_until_s < planned_end_s:
        # A player that reloads after each error looks active without progress, so count from the error.
        stopped_s = min(last_active_s, error.time_s) if error else last_active_s
        return now_s - stopped_s > max(plan.timeout_s, _OVERTIME_S)
    if not error and last_frame_s >= planned_end_s:
        return True
    return now_s - min(last_active_s, planned_end_s) > _OVERTIME_S
