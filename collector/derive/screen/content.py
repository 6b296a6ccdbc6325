"""Picks out a page's content: the video that the page is about, as opposed to its previews and ads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from collector.derive.network.downloads import Transfer
from collector.derive.screen.ads import MAX_TOTAL_AD_S, Ads, find_ads
from collector.derive.screen.live import with_liveness, with_polled_manifests
from collector.derive.screen.reloads import VideoIndexes, join_reloads
from collector.derive.screen.start_and_end import playback_end_s, playback_start_s
from storage.recording import RESULT_STEPS, Plan, Recording, Step, Video

# An ad's element lies over the content's, at about its size. So an element belongs to the main player if it
# has this share of the largest one's area.
_MIN_PLAYER_SHARE = 0.6
# The content's own element has at least this share.
_MIN_CONTENT_SHARE = 0.85
# A muted video with less than this share of the display is a preview.
_THUMBNAIL_SHARE = 0.04
# A video that is replaced this soon was a teaser, or played on a page that then redirected.
_MAX_TEASER_S = 3.0
# A `waiting` event this soon after the first frame is still part of starting.
_SETTLING_S = 0.5


@dataclass(frozen=True)
class PageContent:
    """Describes the video that a page is about, and the ads around it.

    Attributes:
        video: The content, with its reloads joined and its ads cut out. Until `start_s` is known, it is the
            video that is expected to play.
        parts: The indexes of the recording's videos that were joined into `video`.
        player_indexes: The indexes of all videos in the page's main player, including ads.
        ads: When ads were on screen.
        start_s: When the content began to move, or None if it has not.
        only_preview: The page has no video other than muted ones that are small or loop.
        has_decoration: The page plays a muted loop with no controls, which is never the content.
    """

    video: Video | None
    parts: VideoIndexes
    player_indexes: VideoIndexes
    ads: Ads
    start_s: float | None
    only_preview: bool
    has_decoration: bool

    def ended_s(self) -> float | None:
        """Returns when the content reached its end, if it has."""
        if self.video is None or self.start_s is None:
            return None
        return playback_end_s(self.video)

    def watched_until_s(self, seconds: float) -> float:
        """Returns when `seconds` of content will have been watched. Ads delay that, up to a limit."""
        assert self.start_s is not None
        end_s = self.start_s + seconds
        for from_s, until_s in self.ads.periods:
            if self.start_s <= from_s < end_s:
                end_s += until_s - from_s
        ad_allowance_s = max(MAX_TOTAL_AD_S - self.ads.seconds_between(0, self.start_s), 0)
        return min(end_s, self.start_s + seconds + ad_allowance_s)


def content_of(recording: Recording, transfers: list[Transfer]) -> PageContent:
    """Returns the content of a finished recording."""
    return find_content(with_polled_manifests(recording.videos, transfers), recording.steps, recording.plan)


def find_content(videos: Sequence[Video], steps: Sequence[Step], plan: Plan) -> PageContent:
    """Returns the content among a page's videos, which may still be playing.

    It finds the videos in the main player, takes the ads out of them, and joins each video with its reloads.
    Of the most prominent that remain, the first to play is the content.
    """
    videos = [with_liveness(video) for video in videos]
    in_player, only_preview = _main_player_videos(_videos_on_page(videos, steps, plan), plan)
    ads = find_ads(in_player, steps)
    without_ads = {
        index: ads.cut_from(video) for index, video in in_player.items() if index not in ads.video_indexes
    }
    candidates = _most_prominent(join_reloads(without_ads))
    parts = _first_to_play(candidates) or _likeliest_to_play(candidates)
    chosen = candidates.get(parts)
    start_s = playback_start_s(chosen) if chosen else None
    has_decoration = any(_is_decoration(video) and _has_played(video) for video in videos)
    return PageContent(chosen, parts, tuple(in_player), ads, start_s, only_preview, has_decoration)


def content_requests(
    content: PageContent, recording: Recording, requests: Sequence[Transfer]
) -> list[Transfer]:
    """Returns the requests without those for previews, for ads with a stream of their own, and for sounds."""
    indexes = set(content.player_indexes) - content.ads.video_indexes
    content_sources = {recording.videos[index].source for index in indexes}
    other_sources = {video.source for video in recording.videos} - content_sources
    plays_hls = any(recording.videos[index].delivery == "hls" for index in indexes)
    plays_mse = content.video is not None and content.video.delivery == "mse"

    def is_kept(request: Transfer) -> bool:
        if request.videos is not None:
            return not request.videos or not indexes.isdisjoint(request.videos)
        # The request's video is not known, as in all recordings from before 0.4.0.
        if request.url in other_sources:
            return False
        if request.by_element and request.url not in content_sources and not plays_hls:
            # This may be the content's file after a redirect, unless it is audio or the content is played
            # through Media Source Extensions and so has no file.
            return not (plays_mse or request.mime_type.startswith("audio/"))
        return True

    return [request for request in requests if is_kept(request)]


def page_arrival_s(clicks: Sequence[Step]) -> float | None:
    """Returns when a click on a search result opened the video's page, or None if there was no such click."""
    return next((click.time_s for click in clicks if click.name in RESULT_STEPS), None)


def _videos_on_page(videos: Sequence[Video], clicks: Sequence[Step], plan: Plan) -> dict[int, Video]:
    """Returns the videos by index, without those that played on the way to the video's page."""
    arrival_s = page_arrival_s(clicks)
    if arrival_s is None:
        if plan.search:
            return {}
        arrival_s = 0.0
    return {
        index: video
        for index, video in enumerate(videos)
        if video.events[0].time_s >= arrival_s or not video.frames
    }


def _main_player_videos(videos: dict[int, Video], plan: Plan) -> tuple[dict[int, Video], bool]:
    """Returns the videos of the largest elements, even with no source yet, and whether all are previews.

    Previews are taken only where the page has no other video.
    """
    element_px: dict[int, int] = defaultdict(int)
    for video in videos.values():
        element_px[video.element] = max(element_px[video.element], _area_px(video))
    thumbnail_px = _THUMBNAIL_SHARE * plan.display_width * plan.display_height
    largest_px = max(element_px.values(), default=0)

    def is_minor(video: Video) -> bool:
        area_px = element_px[video.element]
        is_preview = video.muted and (video.loop or area_px < thumbnail_px)
        # An empty element that is smaller than a "preview" is not what the page is about.
        is_small_and_empty = video.source is None and area_px < min(largest_px, thumbnail_px)
        return is_preview or is_small_and_empty

    visible = {index: video for index, video in videos.items() if element_px[video.element]}
    candidates = {index: video for index, video in visible.items() if not is_minor(video)}
    only_preview = not candidates
    if only_preview:
        candidates = {index: video for index, video in visible.items() if not _is_decoration(video)}
    min_px = _MIN_PLAYER_SHARE * max((element_px[video.element] for video in candidates.values()), default=0)
    in_player = {index: video for index, video in candidates.items() if element_px[video.element] >= min_px}
    return in_player, only_preview


def _most_prominent(videos: dict[VideoIndexes, Video]) -> dict[VideoIndexes, Video]:
    """Keeps the largest videos, however late they start. If some of those play sound, it keeps only them."""
    videos = {parts: video for parts, video in videos.items() if not _is_teaser(video, videos.values())}
    min_px = _MIN_CONTENT_SHARE * max(map(_area_px, videos.values()), default=0)
    # Elements are selected, not videos, because an element with no CSS size shrinks between two sources.
    large = {video.element for video in videos.values() if _area_px(video) >= min_px}
    audible = {video.element for video in videos.values() if _has_played(video) and not video.muted}
    elements = (large & audible) or large
    return {parts: video for parts, video in videos.items() if video.element in elements}


def _first_to_play(videos: dict[VideoIndexes, Video]) -> VideoIndexes:
    first: VideoIndexes = ()
    first_start_s = None
    for parts, video in videos.items():
        start_s = playback_start_s(video)
        if start_s is not None and (first_start_s is None or start_s < first_start_s):
            first, first_start_s = parts, start_s
    return first


def _likeliest_to_play(videos: dict[VideoIndexes, Video]) -> VideoIndexes:
    """Picks the largest video that has a source, or else the largest that waits for one."""

    def rank(parts: VideoIndexes) -> tuple[bool, int]:
        return videos[parts].source is not None, videos[parts].events[-1].area_px

    remaining = [parts for parts, video in videos.items() if video.events[-1].type != "emptied"]
    return max(remaining, key=rank, default=())


def _is_teaser(video: Video, videos: Iterable[Video]) -> bool:
    last = video.events[-1]
    if last.type != "emptied" or not video.frames or last.time_s - video.frames[0].time_s > _MAX_TEASER_S:
        return False
    # A video that the page dropped after a stall or an error was the content, and the next is a substitute.
    settled_s = video.frames[0].time_s + _SETTLING_S
    if any(event.type in ("waiting", "error") and event.time_s > settled_s for event in video.events):
        return False
    return any(
        other.source is not None and other.events[0].time_s >= last.time_s and other.element != video.element
        for other in videos
    )


def _is_decoration(video: Video) -> bool:
    return video.muted and video.loop and video.is_player is False


def _has_played(video: Video) -> bool:
    return len(video.frames) > 1


def _area_px(video: Video) -> int:
    """Returns the largest area of a video that has played, and the present area of one that has not."""
    if _has_played(video):
        return max(event.area_px for event in video.events)
    last = video.events[-1]
    return 0 if last.type == "emptied" else last.area_px
