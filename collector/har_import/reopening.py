"""Finds where a video was opened anew within one page of a log, or in a log that has no pages."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlsplit

from collector.har_import.har.log import Fetch, Log
from collector.har_import.playhead import Playhead
from collector.media.manifests.addresses import address, is_ad
from storage.imported import MediaRequest, Place

# Only the order of segments matters here, so those of unknown length are given a long one.
_ASSUMED_SEGMENT_S = 10.0
# A player replaces segments that lie ahead of its playhead, and never one this far behind it.
_REWOUND_S = 10.0
# With an empty buffer, a player that is still there asks again within these times.
_IDLE_S = 15.0
_IDLE_AFTER_FAILURE_S = 60.0


class _Watch:
    """One video, from the time that it was opened."""

    def __init__(self, first: MediaRequest) -> None:
        self._first_s = _span(first.place)[0]
        self._playhead = Playhead()
        self.last = first

    def add(self, request: MediaRequest) -> None:
        self.last = request
        if request.complete:
            self._playhead.add(*_span(request.place), request.ended_s)

    def starts_over(self, request: MediaRequest, *, reloaded: bool) -> bool:
        """Whether `request` is for the first segment again, although that has been played."""
        start_s, end_s = _span(request.place)
        if request.place.live or not (abs(start_s - self._first_s) < 0.25 or start_s == 0):
            return False
        return self._playhead.position_s(request.started_s) >= end_s + (0 if reloaded else _REWOUND_S)

    def was_left(self, manifests: Sequence[Fetch], log: Log) -> bool:
        """Whether the player fell silent with an empty buffer before one of these later requests."""
        active_s, failed = self.last.ended_s, not self.last.complete and not self.last.cancelled
        for fetch in manifests:
            started_s = log.time_s(fetch.started_at)
            idle_s = started_s - max(active_s, self._playhead.empty_at_s)
            if idle_s > (_IDLE_AFTER_FAILURE_S if failed else _IDLE_S):
                return True
            active_s = max(active_s, started_s + fetch.duration_s)
            failed = failed or not (fetch.succeeded or fetch.cancelled)
        return False


def reopenings(log: Log, requests: Sequence[MediaRequest]) -> list[int]:
    """Return the entries with which later visits begin.

    A visit begins where a video plays from its start again, where its manifest is loaded again after
    the player had fallen silent, or where another video follows the loading of another of the site's pages.
    A player that is rebuilt and carries on is the same visit.
    """
    pictures = [request for request in requests if _is_placed_picture(request.place)]
    last_entries = {request.place.video: request.entry for request in pictures}
    sizes: Counter[str] = Counter()
    for request in pictures:
        sizes[request.place.video] += request.bytes or 0
    watches: dict[str, _Watch] = {}
    openers: dict[str, tuple[str, ...] | None] = {}
    beginnings: list[int] = []
    previous = None
    for request in pictures:
        video = request.place.video
        since = previous.entry + 1 if previous else 0
        watch = watches.get(video)
        between = range(watch.last.entry + 1 if watch else since, request.entry)
        manifests = [entry for entry in between if _is_own_manifest(log.fetches[entry])]
        names = [address(log.fetches[entry].asked_url).steps for entry in manifests]
        reloads = [entry for entry, name in zip(manifests, names, strict=True) if name == openers.get(video)]
        openers.setdefault(video, names[0] if names else None)
        page = _page_load(log, range(since, request.entry))
        if watch:
            left = bool(reloads) and watch.was_left([log.fetches[entry] for entry in manifests], log)
            opened = left or watch.starts_over(request, reloaded=bool(reloads))
        else:
            opened = bool(previous and page and last_entries[previous.place.video] < request.entry)
        # A small clip that loops beside the main video does not interrupt it.
        if opened and not any(sizes[v] > sizes[video] and last_entries[v] > request.entry for v in watches):
            beginnings.append(page or _burst_start(log, [e for e in reloads if e >= since], request.entry))
            watches.clear()
        watches.setdefault(video, _Watch(request)).add(request)
        previous = request
    return beginnings


def _is_placed_picture(place: Place) -> bool:
    placed = place.start_s is not None or place.number is not None
    is_content = place.stitched or not place.ad
    return placed and is_content and place.kind in ("video", None) and not place.whole_file


def _span(place: Place) -> tuple[float, float]:
    duration_s = place.duration_s or _ASSUMED_SEGMENT_S
    start_s = (place.number or 0) * duration_s if place.start_s is None else place.start_s
    return start_s, start_s + duration_s


def _is_own_manifest(fetch: Fetch) -> bool:
    return fetch.asks_for_manifest and fetch.is_download and not is_ad(fetch.url)


def _page_load(log: Log, entries: range) -> int | None:
    """Return the first of these entries that loads a page from the host of the log's first page."""
    pages = [entry for entry in entries if log.fetches[entry].is_page]
    if not pages:
        return None
    host = urlsplit(next(fetch.url for fetch in log.fetches if fetch.is_page)).hostname
    return next((entry for entry in pages if urlsplit(log.fetches[entry].url).hostname == host), None)


def _burst_start(log: Log, reloads: Sequence[int], segment: int) -> int:
    """Return the entry that follows the longest silence: the earlier reloads are the old player's."""
    if not reloads:
        return segment
    return max(reloads, key=lambda entry: log.fetches[entry].started_at - log.fetches[entry - 1].started_at)
