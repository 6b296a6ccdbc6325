"""Decides when a video that has started has been watched for long enough."""

from collector.derive.giving_up import GIVEN_UP_AFTER_S, has_stopped, unrecovered_error
from collector.derive.screen.ads import HANDOVER_S, LONGEST_UNMARKED_AD_S
from collector.derive.screen.content import Content
from collector.recorder.capture.logs import Logs
from storage.recording import Plan

# How long a page with only a preview gets to bring up its real player.
_PREVIEW_TIMEOUT_S = 5.0
# A player that has stopped when the time is up gets this long to show whether it has given up.
_OVERTIME_S = GIVEN_UP_AFTER_S + 0.5
# The page reports an ad that is still running up to this much later.
_AD_REPORT_LAG_S = 0.5


def is_watch_over(content: Content, plan: Plan, logs: Logs, now_s: float, *, own_page: bool) -> bool:
    """Whether the recording can end. Our `own_page` has neither previews nor clips that prove to be ads."""
    video = content.video
    if video is None or content.start_s is None:
        return False
    if not own_page and content.only_preview and now_s - content.start_s < _PREVIEW_TIMEOUT_S:
        return False
    end_s = content.watched_until_s(plan.seconds)
    ended_s = content.ended_s()
    if ended_s is not None and ended_s < end_s:
        may_be_an_ad = not own_page and (video.duration_s or 0) <= LONGEST_UNMARKED_AD_S
        return not may_be_an_ad or now_s - ended_s > HANDOVER_S
    if content.ads.showing(now_s) and now_s < end_s + _AD_REPORT_LAG_S:
        return False
    last, error = video.events[-1], unrecovered_error(video)
    if not (error or has_stopped(video, logs.page.player_errors)):
        return last.time_s >= end_s

    # The page may yet bring the video back, so a player that has stopped is watched on for a while.
    active_s = max(
        video.frames[-1].time_s, content.ads.last_end_s(now_s), logs.network.last_media_activity_s(now_s)
    )
    known_until_s = now_s if last.type == "emptied" else last.time_s
    if known_until_s < end_s:
        # One that reloads after each error stays active, and gets no further.
        since_s = min(active_s, error.time_s) if error else active_s
        return now_s - since_s > max(plan.timeout_s, _OVERTIME_S)
    if not error and video.frames[-1].time_s >= end_s:
        return True
    return now_s - min(active_s, end_s) > _OVERTIME_S
