"""Finds which videos were ads, and when an ad was on screen.

There are three kinds of evidence:

- The page shows its ad marker, which our script in the page reports with each media event.
- The manifest marks some segments as an ad that is stitched into the content's own stream.
- A whole video behaves like an ad: it was skipped, or is a short clip that runs straight into a longer one.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from math import inf
from typing import NamedTuple

from collector.derive.screen.lookup import FRAME_LEAD_S, INTO_FRAME_S, first_event_s, frame_index_at
from collector.derive.screen.start_and_end import playback_start_s
from scoring.intervals import Interval
from storage.recording import Frame, Step, Video

# An unmarked clip counts as an ad if the next video follows this soon, and the clip is at most this long.
HANDOVER_S = 1.5
MAX_UNMARKED_AD_S = 61.0
# Ads make a session longer by at most this much.
MAX_TOTAL_AD_S = 180.0

# A page's ad marker can appear or disappear up to this long before or after the player switches.
_MARKER_LAG_S = 1.0
# A page may begin the handover to the next video this long before the ad has stopped.
_EARLY_HANDOVER_S = 0.5
# An unmarked clip counts as an ad only if the next video is longer by more than this.
_MIN_LONGER_S = 1
# Two ad periods with a gap no longer than this are one.
_FLICKER_S = 0.1
# A period must be longer than this to count as an ad break.
_MIN_BREAK_S = 0.5
# A stitched ad is part of the content's stream, so a longer freeze in it counts as a wait, not as ad time.
_MAX_FREEZE_S = 0.3
# The element reports four times a second, so its latest report of an ad can be this old.
_MAX_REPORT_AGE_S = 0.3
# A period excludes its end, so it ends this long after the last frame that it must cover.
_PAST_FRAME_S = 1e-3


class TimeSlice(NamedTuple):
    """Describes a stretch of time that lies either wholly in an ad or wholly outside ads."""

    start_s: float
    end_s: float
    is_ad: bool


@dataclass(frozen=True)
class Ads:
    """Holds the times at which ads were on screen.

    Attributes:
        periods: The start and the end of each ad, in order and without overlap.
        video_indexes: The recording's videos that were nothing but an ad.
        assumed: One of those videos had no marker, and only behaved like an ad.
        by_manifest: The periods of the stitched ads alone.
        interruptions_s: The ends of those periods that a wait cut short, with the same ad resuming later.
    """

    periods: tuple[Interval, ...] = ()
    video_indexes: frozenset[int] = frozenset()
    assumed: bool = False
    by_manifest: tuple[Interval, ...] = ()
    interruptions_s: tuple[float, ...] = ()

    def seconds_between(self, start_s: float, end_s: float) -> float:
        """Returns for how long ads were on screen between two times."""
        total_s = 0.0
        for from_s, until_s in self.periods:
            total_s += max(min(until_s, end_s) - max(from_s, start_s), 0)
        return total_s

    def last_end_s(self, before_s: float) -> float:
        """Returns the end of the last ad that began before `before_s`, or 0 if none did."""
        return max((until_s for from_s, until_s in self.periods if from_s < before_s), default=0.0)

    def break_count(self, before_s: float) -> int:
        """Counts the ad breaks that began before `before_s`. One that a wait interrupted counts once."""
        ends_s = [
            until_s
            for from_s, until_s in self.periods
            if from_s < before_s and until_s - from_s > _MIN_BREAK_S
        ]
        resumed = [time_s for time_s in self.interruptions_s if time_s in ends_s[:-1]]
        return len(ends_s) - len(resumed)

    def covers(self, time_s: float) -> bool:
        """Returns whether an ad was on screen at `time_s`."""
        return any(from_s <= time_s < until_s for from_s, until_s in self.periods)

    def showing(self, now_s: float) -> bool:
        """Returns whether an ad is on screen now, in a recording that is still in progress."""
        return bool(self.periods) and now_s - self.last_end_s(now_s) < _MAX_REPORT_AGE_S

    def split(self, from_s: float, until_s: float) -> list[TimeSlice]:
        """Cuts a stretch of time at the edges of ads."""
        if from_s >= until_s:
            return []
        edges_s = [edge_s for period in self.periods for edge_s in period if from_s < edge_s < until_s]
        return [
            TimeSlice(start_s, end_s, self.covers(start_s))
            for start_s, end_s in pairwise([from_s, *edges_s, until_s])
            if start_s < end_s
        ]

    def cut_from(self, video: Video) -> Video:
        """Returns the video without the frames that were shown during ads."""
        if not self.periods:
            return video
        return replace(video, frames=tuple(frame for frame in video.frames if not self.covers(frame.time_s)))


def find_ads(videos: dict[int, Video], clicks: Sequence[Step]) -> Ads:
    """Returns the ads that played in the page's main player.

    Args:
        videos: The videos in that player, by their index in the recording.
        clicks: The clicks on the page's controls, such as the button that skips an ad.
    """
    starts_s = {index: playback_start_s(video) for index, video in videos.items()}
    by_page = [
        period for index, video in videos.items() for period in _marker_periods(video, starts_s[index])
    ]
    stitched_breaks = [periods for video in videos.values() for periods in _stitched_breaks(video)]
    by_manifest = _merged(period for periods in stitched_breaks for period in periods)
    marked = Ads(_merged([*by_page, *by_manifest]))

    skips_s = [click.time_s for click in clicks if click.name == "skip"]
    ad_videos: dict[int, Interval] = {}
    assumed = False
    for index, video in videos.items():
        start_s = starts_s[index]
        if start_s is None:
            continue
        is_certain = _played_only_while_marked(video, marked) or _was_skipped(video, skips_s)
        if is_certain or _leads_into_longer_video(video, videos.values()):
            ad_videos[index] = (start_s, video.frames[-1].time_s + _PAST_FRAME_S)
            assumed = assumed or not is_certain
    return Ads(
        periods=_merged([*marked.periods, *ad_videos.values()]),
        video_indexes=frozenset(ad_videos),
        assumed=assumed,
        by_manifest=by_manifest,
        interruptions_s=tuple(end_s for periods in stitched_breaks for _, end_s in periods[:-1]),
    )


def _marker_periods(video: Video, start_s: float | None) -> Iterator[Interval]:
    """Yields the periods in which the page showed its ad marker. The video began to move at `start_s`."""
    changes = [next(events) for _, events in groupby(video.events, lambda event: event.ad)]
    last = video.events[-1]
    # Frames are reported slightly ahead of time, so an ad that is still running is extended to cover them.
    last_end_s = last.time_s if last.type == "emptied" else last.time_s + FRAME_LEAD_S
    ends_s = [change.time_s for change in changes[1:]] + [last_end_s]
    for change, end_s in zip(changes, ends_s, strict=True):
        if not change.ad:
            continue
        # A video that stands still under the marker has been interrupted by an ad, and is none itself.
        plays_on = frame_index_at(video.frames, end_s - FRAME_LEAD_S) > frame_index_at(
            video.frames, change.time_s + FRAME_LEAD_S
        )
        if start_s and 0 < change.time_s - start_s < _MARKER_LAG_S and plays_on:
            # The marker came late, and the video was an ad from its first frame on.
            yield start_s - _FLICKER_S, end_s
        else:
            yield change.time_s, end_s


def _stitched_breaks(video: Video) -> Iterator[list[Interval]]:
    """Yields each break that the video's manifest marks as an ad, as the periods in which it played."""
    ad_chunks = [chunk for chunk in video.chunks if chunk.ad and chunk.kind == "video"]
    media_ranges = _merged((chunk.start_s, chunk.start_s + chunk.duration_s) for chunk in ad_chunks)
    if not media_ranges:
        return

    def is_ad(frame: Frame) -> bool:
        return any(from_s <= frame.media_time_s + INTO_FRAME_S < until_s for from_s, until_s in media_ranges)

    runs = [list(frames) for _, frames in groupby(video.frames, is_ad)]
    next_starts_s = [frames[0].time_s for frames in runs[1:]] + [inf]
    for frames, next_start_s in zip(runs, next_starts_s, strict=False):
        if is_ad(frames[0]):
            yield _moving_periods(frames, next_start_s)


def _moving_periods(frames: Sequence[Frame], content_resumed_s: float) -> list[Interval]:
    """Returns the time that an ad's frames took, cut wherever the picture froze."""
    periods = []
    from_s = frames[0].time_s
    for frame, next_frame in pairwise(frames):
        # Where callbacks were missed or a frame was held, the media has moved on by as much as the clock.
        advance_s = max(next_frame.media_time_s - frame.media_time_s, 0)
        if next_frame.time_s - frame.time_s - advance_s > _MAX_FREEZE_S:
            periods.append((from_s, frame.time_s + _FLICKER_S))
            from_s = next_frame.time_s
    # A wait after the ad's last frame is a wait for the content.
    periods.append((from_s, min(content_resumed_s, frames[-1].time_s + _FLICKER_S)))
    return periods


def _played_only_while_marked(video: Video, marked: Ads) -> bool:
    """Returns whether a video played almost only during marked ads, and is not playing unmarked now."""
    if not marked.periods:
        return False
    unmarked_share = len(marked.cut_from(video).frames) / len(video.frames)
    unmarked_s = unmarked_share * abs(video.frames[-1].media_time_s - video.frames[0].media_time_s)
    plays_unmarked = _is_playing(video) and not marked.covers(video.events[-1].time_s)
    return unmarked_share < 0.5 and unmarked_s < _MARKER_LAG_S and not plays_unmarked


def _was_skipped(video: Video, skips_s: Sequence[float]) -> bool:
    if _is_playing(video):
        return False
    return any(_follows_at_once(skip_s, video.frames[-1].time_s) for skip_s in skips_s)


def _leads_into_longer_video(clip: Video, videos: Iterable[Video]) -> bool:
    """Returns whether a short clip ran to its end and straight into a longer video, like a pre-roll."""
    ended_s = first_event_s(clip, "ended", "emptied")
    if ended_s is None or clip.duration_s is None or clip.duration_s > MAX_UNMARKED_AD_S:
        return False
    if clip.frames[-1].media_time_s < clip.duration_s - _MARKER_LAG_S:
        return False
    for other in videos:
        is_longer = other.duration_s is None or other.duration_s > clip.duration_s + _MIN_LONGER_S
        starts_s = (event.time_s for event in other.events if event.type in ("loadstart", "play"))
        if is_longer and any(_follows_at_once(ended_s, start_s) for start_s in starts_s):
            return True
    return False


def _is_playing(video: Video) -> bool:
    last = video.events[-1]
    return not last.paused and last.type != "emptied"


def _follows_at_once(first_s: float, second_s: float) -> bool:
    return -_EARLY_HANDOVER_S < second_s - first_s < HANDOVER_S


def _merged(periods: Iterable[Interval]) -> tuple[Interval, ...]:
    """Sorts periods, and joins those that overlap or nearly touch."""
    merged: list[Interval] = []
    for from_s, until_s in sorted(periods):
        if merged and from_s <= merged[-1][1] + _FLICKER_S:
            previous_from_s, previous_until_s = merged[-1]
            merged[-1] = (previous_from_s, max(previous_until_s, until_s))
        else:
            merged.append((from_s, until_s))
    return tuple(merged)
