"""Finds where a new visit (one opening of a video) begins within a HAR's page, or in a HAR without pages."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlsplit

from collector.har_import.har.log import HarEntry, HarLog
from collector.har_import.timeline import RoughPlayhead, is_separate_ad, may_be_picture
from collector.media.manifests.urls import comparable_url
from storage.imported import MediaRequest, Place

# Only the order of segments matters here, so those of unknown length are given a long one.
_ASSUMED_SEGMENT_S = 10.0
_SAME_POSITION_S = 0.25
# A player replaces segments that lie ahead of its playhead, and never one this far behind it.
_FAR_BEHIND_S = 10.0
# With an empty buffer, a player that is still open sends another request within these times.
_MAX_IDLE_S = 15.0
_MAX_IDLE_AFTER_FAILURE_S = 60.0


def find_visit_starts(log: HarLog, requests: Sequence[MediaRequest]) -> list[int]:
    """Returns the indexes of the entries with which the second and later visits begin.

    A visit begins where a video plays from its start again, where its manifest is loaded again after
    the player had gone idle, or where another video follows the loading of another of the site's pages.
    A player that is rebuilt and carries on is the same visit.
    """
    pictures = [request for request in requests if _is_placed_picture(request.place)]
    splitter = _VisitSplitter(log, pictures)
    for request in pictures:
        splitter.add(request)
    return splitter.starts


class _VisitSplitter:
    """Goes through the requests for pictures in their order, and notes in `starts` where visits begin."""

    def __init__(self, log: HarLog, pictures: Sequence[MediaRequest]) -> None:
        self.starts: list[int] = []
        self._log = log
        self._previous: MediaRequest | None = None
        # All of these are keyed by the video's name.
        self._open_videos: dict[str, _OpenVideo] = {}
        self._first_manifest_paths: dict[str, tuple[str, ...] | None] = {}
        self._last_indexes = {request.place.video: request.entry for request in pictures}
        self._total_bytes: Counter[str] = Counter()
        for request in pictures:
            self._total_bytes[request.place.video] += request.bytes or 0

    def add(self, request: MediaRequest) -> None:
        """Takes the next request, and decides whether it belongs to a new visit."""
        video = request.place.video
        open_video = self._open_videos.get(video)
        after_previous = self._previous.entry + 1 if self._previous else 0
        after_own_previous = open_video.last_request.entry + 1 if open_video else after_previous
        manifests = self._manifests_between(after_own_previous, request.entry)
        reloads = self._reloads_among(manifests, video)
        page_load = _find_page_load(self._log, range(after_previous, request.entry))

        if open_video:
            was_abandoned = bool(reloads) and open_video.was_abandoned(list(manifests.values()), self._log)
            is_opened_anew = was_abandoned or open_video.starts_over(request, reloaded=bool(reloads))
        else:
            is_opened_anew = bool(page_load) and self._previous_video_is_over(request)
        if is_opened_anew and not self._larger_video_goes_on(request):
            recent_reloads = [index for index in reloads if index >= after_previous]
            self.starts.append(
                page_load or _after_longest_silence(self._log, recent_reloads) or request.entry
            )
            self._open_videos.clear()
        self._open_videos.setdefault(video, _OpenVideo(request)).add(request)
        self._previous = request

    def _manifests_between(self, start: int, stop: int) -> dict[int, HarEntry]:
        entries = self._log.entries
        return {
            index: entries[index] for index in range(start, stop) if entries[index].loads_content_manifest
        }

    def _reloads_among(self, manifests: dict[int, HarEntry], video: str) -> list[int]:
        """Returns the indexes of the requests for the manifest with which the video was first opened."""
        paths = {index: comparable_url(entry.original_url).path_parts for index, entry in manifests.items()}
        if video not in self._first_manifest_paths:
            self._first_manifest_paths[video] = next(iter(paths.values()), None)
            return []
        return [index for index, path in paths.items() if path == self._first_manifest_paths[video]]

    def _previous_video_is_over(self, request: MediaRequest) -> bool:
        return self._previous is not None and self._last_indexes[self._previous.place.video] < request.entry

    def _larger_video_goes_on(self, request: MediaRequest) -> bool:
        """Returns whether this is only a small clip, such as one that loops beside the main video."""
        own_bytes = self._total_bytes[request.place.video]
        return any(
            self._total_bytes[video] > own_bytes and self._last_indexes[video] > request.entry
            for video in self._open_videos
        )


class _OpenVideo:
    """Follows one video from the time that it was opened."""

    def __init__(self, first_request: MediaRequest) -> None:
        self._first_position_s, _ = _media_times_s(first_request.place)
        self._playhead = RoughPlayhead()
        self.last_request = first_request

    def add(self, request: MediaRequest) -> None:
        """Takes the video's next request."""
        self.last_request = request
        if request.complete:
            self._playhead.add(*_media_times_s(request.place), request.ended_s)

    def starts_over(self, request: MediaRequest, *, reloaded: bool) -> bool:
        """Returns whether `request` is for the first segment again, although that has been played.

        Unless the manifest was `reloaded`, the playhead must be far past that segment.
        """
        start_s, end_s = _media_times_s(request.place)
        is_first_segment = start_s == 0 or abs(start_s - self._first_position_s) < _SAME_POSITION_S
        if request.place.live or not is_first_segment:
            return False
        margin_s = 0 if reloaded else _FAR_BEHIND_S
        return self._playhead.position_s(request.started_s) >= end_s + margin_s

    def was_abandoned(self, manifests: Sequence[HarEntry], log: HarLog) -> bool:
        """Returns whether the player was idle too long, with an empty buffer, before one of `manifests`."""
        last_active_s = self.last_request.ended_s
        has_failed = not self.last_request.complete and not self.last_request.cancelled
        for entry in manifests:
            idle_s = log.start_s(entry) - max(last_active_s, self._playhead.empty_at_s)
            max_idle_s = _MAX_IDLE_AFTER_FAILURE_S if has_failed else _MAX_IDLE_S
            if idle_s > max_idle_s:
                return True
            last_active_s = max(last_active_s, log.end_s(entry))
            if not entry.succeeded and not entry.cancelled:
                has_failed = True
        return False


def _is_placed_picture(place: Place) -> bool:
    has_position = place.start_s is not None or place.number is not None
    return has_position and may_be_picture(place) and not is_separate_ad(place) and not place.whole_file


def _media_times_s(place: Place) -> tuple[float, float]:
    """Returns roughly where a segment starts and ends in its video."""
    duration_s = place.duration_s or _ASSUMED_SEGMENT_S
    start_s = place.start_s
    if start_s is None:
        start_s = (place.number or 0) * duration_s
    return start_s, start_s + duration_s


def _find_page_load(log: HarLog, indexes: range) -> int | None:
    """Returns the first of these entries that loads a page from the host of the log's first page."""
    pages = [index for index in indexes if log.entries[index].is_page]
    if not pages:
        return None
    first_page = next(entry for entry in log.entries if entry.is_page)
    host = urlsplit(first_page.url).hostname
    return next((index for index in pages if urlsplit(log.entries[index].url).hostname == host), None)


def _after_longest_silence(log: HarLog, reloads: Sequence[int]) -> int | None:
    """Returns the reload that follows the longest silence. The earlier reloads are the old player's."""
    entries = log.entries
    return max(
        reloads, key=lambda index: entries[index].started_at - entries[index - 1].started_at, default=None
    )
