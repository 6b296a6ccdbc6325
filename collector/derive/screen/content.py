"""Picks the content out of a page's videos: not a preview, and not an ad."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from collector.derive.screen.ads import Ads, find_ads
from collector.derive.screen.start import playback_start_s
from storage.recording import RESULT_STEPS, ElementEvent, Plan, Step, Video

# An ad's element lies over the content's, at about its size.
_STAGE_SHARE = 0.6
_SAME_SIZE_SHARE = 0.85
# A video that a page drops this soon for another was a teaser or a stop on a redirect.
_TEASER_S = 3.0
_THUMBNAIL_SHARE = 0.04


@dataclass(frozen=True)
class Content:
    """`video` joins the recording's videos at `parts`, less ads; `stage` indexes all in the player's place.

    Until `start_s` is known, `video` is the one that is expected to play.
    """

    video: Video | None
    parts: tuple[int, ...]
    stage: tuple[int, ...]
    ads: Ads
    start_s: float | None
    only_preview: bool

    def stop(self) -> ElementEvent | None:
        """The event with which it ended or was taken away, once it had started."""
        events = self.video.events if self.video and self.start_s is not None else ()
        return next(
            (e for e in events if e.type in ("ended", "emptied") and e.time_s >= (self.start_s or 0)), None
        )

    def watched_until_s(self, seconds: float) -> float:
        """When `seconds` have been watched; ads stop that clock."""
        assert self.start_s is not None
        end_s = self.start_s + seconds
        for from_s, until_s in self.ads.periods:
            if self.start_s <= from_s < end_s:
                end_s += until_s - from_s
        return end_s


def find_content(videos: Sequence[Video], steps: Sequence[Step], plan: Plan) -> Content:
    stage, only_preview = _stage(videos, steps, plan)
    ads = find_ads(stage, steps)
    candidates = _foremost({i: ads.cut_from(video) for i, video in stage.items() if i not in ads.videos})
    started = sorted(
        (start_s, i)
        for i, v in candidates.items()
        if (start_s := playback_start_s(v.events, v.frames)) is not None
    )
    if not started:
        waiting = [i for i, video in candidates.items() if video.events[-1].type != "emptied"]
        chosen = max(
            waiting,
            key=lambda i: (candidates[i].source is not None, candidates[i].events[-1].area_px),
            default=None,
        )
        if chosen is None:
            return Content(None, (), tuple(stage), ads, None, only_preview)
        return Content(candidates[chosen], (chosen,), tuple(stage), ads, None, only_preview)
    start_s, first = started[0]
    video, parts = candidates[first], [first]
    for i, other in candidates.items():
        if i > first and _resumes(video, other):
            video = _joined(video, other)
            parts.append(i)
    return Content(video, tuple(parts), tuple(stage), ads, start_s, only_preview)


def _stage(videos: Sequence[Video], steps: Sequence[Step], plan: Plan) -> tuple[dict[int, Video], bool]:
    """The largest elements' videos, even with no source yet; previews only where there is no other."""
    arrived_s = next(
        (step.time_s for step in steps if step.name in RESULT_STEPS), None if plan.search else 0.0
    )
    areas: dict[int, int] = defaultdict(int)
    present = {}
    for index, video in enumerate(videos):
        if arrived_s is not None and (video.events[0].time_s >= arrived_s or not video.frames):
            present[index] = video
            areas[video.element] = max(areas[video.element], _area_px(video))
    visible = {i: video for i, video in present.items() if areas[video.element]}
    thumbnail_px = _THUMBNAIL_SHARE * plan.display_width * plan.display_height
    main = {i: v for i, v in visible.items() if not (v.muted and (v.loop or areas[v.element] < thumbnail_px))}
    # An empty element that is smaller than a "preview" is not what the page is about.
    largest_px = max((areas[video.element] for video in visible.values()), default=0)
    main = {
        i: v
        for i, v in main.items()
        if v.source is not None or areas[v.element] >= min(largest_px, thumbnail_px)
    }
    pool = main or visible
    least_px = _STAGE_SHARE * max((areas[video.element] for video in pool.values()), default=0)
    return {i: video for i, video in pool.items() if areas[video.element] >= least_px}, not main


def _area_px(video: Video) -> int:
    if len(video.frames) > 1:
        return max(event.area_px for event in video.events)
    return 0 if video.events[-1].type == "emptied" else video.events[-1].area_px


def _foremost(videos: dict[int, Video]) -> dict[int, Video]:
    """The largest, however late it starts; and of those, one with sound before a muted one."""
    videos = {i: video for i, video in videos.items() if not _is_teaser(video, videos.values())}
    largest_px = max(map(_area_px, videos.values()), default=0)
    # An element without a size in its style shrinks between two sources.
    elements = {
        video.element for video in videos.values() if _area_px(video) >= _SAME_SIZE_SHARE * largest_px
    }
    audible = {
        video.element
        for video in videos.values()
        if video.element in elements and len(video.frames) > 1 and not video.muted
    }
    return {i: video for i, video in videos.items() if video.element in (audible or elements)}


def _is_teaser(video: Video, others: Iterable[Video]) -> bool:
    last = video.events[-1]
    if last.type != "emptied" or not video.frames or last.time_s - video.frames[0].time_s > _TEASER_S:
        return False
    return any(
        other.source is not None
        and other.events[0].time_s >= last.time_s
        and other.element != video.element
        and not _resumes(video, other)
        for other in others
    )


def _resumes(video: Video, other: Video) -> bool:
    """Players load the same content again after a mid-roll, an error or a change of quality."""
    last = video.events[-1]
    if last.type != "emptied" or other.events[0].time_s < last.time_s or not other.frames:
        return False
    if any(event.type == "ended" for event in video.events):
        return False
    if video.duration_s is None or other.duration_s is None:
        return video.duration_s == other.duration_s
    return abs(video.duration_s - other.duration_s) < 1


def _joined(video: Video, other: Video) -> Video:
    """The new source shows its first frame before it seeks to where the old one stopped."""
    playing_s = next((event.time_s for event in other.events if event.type == "playing"), float("inf"))
    left_s = video.events[-1].time_s
    position_s = video.frames[-1].media_time_s
    return replace(
        other,
        events=(
            *video.events[:-1],
            *(e if e.time_s >= playing_s else replace(e, media_time_s=position_s) for e in other.events),
        ),
        frames=(*video.frames, *(frame for frame in other.frames if frame.time_s >= playing_s)),
        underflows=(*(replace(u, end_s=u.end_s or left_s) for u in video.underflows), *other.underflows),
        chunks=video.chunks + other.chunks,
        unread=video.unread or other.unread,
    )
