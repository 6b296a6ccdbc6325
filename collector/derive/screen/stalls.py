"""Decides which waits are stalls.

A wait is any time after the start in which the picture is frozen and no ad is on. It is a stall unless it is
too brief to notice or the probe (the measuring host) caused it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from collector.derive.screen.ads import Ads
from collector.derive.screen.freezes import reason_for_freeze
from collector.derive.screen.motion import FrameStep
from collector.derive.screen.timeline import MIN_STALL_S
from scoring.causes.evidence import FreezeReason
from storage.recording import Load, Video

# A seek, a jump over a hole or a few dropped frames pass unnoticed if they are over within this time.
_MAX_BRIEF_S = 0.3
# Such waits are stalls after all if they add up to more than this time and this share of the session.
_MAX_BRIEF_TOTAL_S = 1.0
_MAX_BRIEF_SHARE = 0.1
# Two waits with less media than this between them are one, since a frame or two is not playback.
_MIN_PLAYBACK_S = 0.15


@dataclass(frozen=True)
class PlaybackWait:
    """Describes a stretch of time in which the picture was frozen.

    Attributes:
        time_s: When it began.
        duration_s: How long it lasted, up to the end of watching.
        reason: Why the picture froze.
        is_brief: It is too short to be noticed on its own.
        open_at_end: It was still going on when watching ended.
        position_s: How much media had been played before it.
    """

    time_s: float
    duration_s: float
    reason: FreezeReason
    is_brief: bool
    open_at_end: bool
    position_s: float = 0.0


def waits_in_step(
    step: FrameStep, video: Video, ads: Ads, load: Sequence[Load], end_s: float, *, is_last: bool
) -> Iterator[PlaybackWait]:
    """Yields the freeze in a step as a wait, or as two if an ad interrupts it. Their positions are not set.

    Args:
        step: The step from one frame to the next.
        video: The content.
        ads: When ads were on screen.
        load: The probe's CPU load.
        end_s: When watching ended.
        is_last: No frame came after this step.
    """
    slices = ads.split(step.frozen_from_s, step.next_frame.time_s)
    touches_an_ad = any(time_slice.is_ad for time_slice in slices)
    for from_s, until_s, is_ad in slices:
        if is_ad or from_s >= end_s:
            continue
        frozen = step.frame._replace(time_s=from_s) if touches_an_ad else step.frame
        reason = reason_for_freeze(video, frozen, step.next_frame._replace(time_s=until_s), load)
        # The page's ad marker is seen up to a quarter of a second late, so a wait beside an ad may be the ad.
        is_obvious = reason in ("no data", "stopped") and not touches_an_ad
        max_brief_s = MIN_STALL_S if is_obvious else _MAX_BRIEF_S
        yield PlaybackWait(
            time_s=from_s,
            duration_s=min(until_s, end_s) - from_s,
            reason=reason,
            is_brief=until_s - from_s <= max_brief_s,
            open_at_end=until_s > end_s or (until_s == end_s and is_last),
        )


def select_stalls(waits: Sequence[PlaybackWait], session_s: float) -> list[PlaybackWait]:
    """Returns the stalls among the waits of a session that was watched for `session_s`."""
    joined: list[PlaybackWait] = []
    for wait in waits:
        # A wait that the probe caused is never a stall, though a brief one can prolong the stall before it.
        if wait.reason == "probe" and not wait.is_brief:
            continue
        if joined and wait.position_s - joined[-1].position_s < _MIN_PLAYBACK_S:
            joined[-1] = _join(joined[-1], wait)
        elif wait.reason != "probe":
            joined.append(wait)
    brief_total_s = sum(wait.duration_s for wait in joined if wait.is_brief)
    stutters = brief_total_s > max(_MAX_BRIEF_TOTAL_S, _MAX_BRIEF_SHARE * session_s)
    return [wait for wait in joined if stutters or not wait.is_brief]


def _join(first: PlaybackWait, second: PlaybackWait) -> PlaybackWait:
    duration_s = first.duration_s + second.duration_s
    is_brief = first.is_brief and second.is_brief and duration_s <= _MAX_BRIEF_S
    reason = second.reason if first.is_brief and not second.is_brief else first.reason
    return replace(
        first, duration_s=duration_s, reason=reason, is_brief=is_brief, open_at_end=second.open_at_end
    )
