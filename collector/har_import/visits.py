"""Splits a log into visits. Each visit is one opening of a video, and becomes a session of its own."""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from collector.har_import.har.log import HarEntry, HarLog
from collector.har_import.har.schema import RawPage
from collector.har_import.har.service_workers import mark_relayed
from collector.har_import.matching.requests import MatchedRequests, match_requests
from collector.har_import.sites import site_of
from collector.har_import.timeline import may_be_picture
from collector.har_import.visit_starts import find_visit_starts
from collector.media.manifests.urls import comparable_url
from storage.imported import Place
from storage.redaction.urls import redact_url


@dataclass(frozen=True)
class HarVisit:
    """A part of a log, with its media requests matched. It need not show a video.

    Attributes:
        left_s: When the next visit took its place, or None if none did.
    """

    log: HarLog
    matched: MatchedRequests
    left_s: float | None = None

    @property
    def has_picture(self) -> bool:
        """Returns whether any picture was requested, even an ad or a background clip."""
        return any(may_be_picture(request.place) for request in self.matched.requests)

    @property
    def has_stream(self) -> bool:
        """Returns whether segments of a video were requested, and not only ads or single files."""
        return any(
            place.matched_by != "nothing" or place.number is not None for place in self._content_pictures()
        )

    @property
    def manifest_error(self) -> str | None:
        """Says why no segment came, where the cause is a manifest that could not be fetched."""
        last_attempts = {
            comparable_url(entry.original_url).path_parts: entry
            for entry in self.log.entries
            if entry.loads_content_manifest and not entry.cancelled
        }
        failed = next((entry for entry in last_attempts.values() if not entry.succeeded), None)
        if failed is None or self._content_pictures():
            return None
        answer = f"HTTP {failed.status}" if failed.status >= 400 else "no complete answer"
        return f"the manifest {redact_url(failed.url.partition('?')[0])} got {answer}"

    @property
    def page_url(self) -> str | None:
        """Returns the URL of the first page that was loaded, if any."""
        return next((entry.url for entry in self.log.entries if entry.is_page), None)

    def _content_pictures(self) -> list[Place]:
        places = [request.place for request in self.matched.requests]
        return [place for place in places if may_be_picture(place) and not place.ad]


def split_visits(log: HarLog, manifests: Mapping[Path, str]) -> list[HarVisit]:
    """Returns all visits in the log in their order, whether they show a video or not.

    Args:
        log: The whole log.
        manifests: The text of each manifest file that the user gave.
    """
    if not log.entries:
        return []
    log = replace(log, entries=mark_relayed(log.entries))
    # The browser may take a manifest or an initialization segment from its cache on a later visit, and
    # log no body. So every visit can use those of the whole log.
    shared_entries = [entry for entry in log.entries if entry.body.manifest or entry.body.moov_boxes]
    visits = []
    for page_log in _split_by_page(log):
        matched = match_requests(page_log, manifests, shared_entries)
        later_starts = find_visit_starts(page_log, matched.requests)
        if not later_starts:
            visits.append(HarVisit(page_log, matched))
            continue
        for start, stop in pairwise([0, *later_starts, len(page_log.entries)]):
            page = page_log.page if start == 0 else RawPage()
            visit_log = page_log.with_entries(page_log.entries[start:stop], page)
            visits.append(HarVisit(visit_log, match_requests(visit_log, manifests, shared_entries)))
    return _with_end_times(_with_ids(visits, log.id))


def video_visits(visits: Sequence[HarVisit]) -> list[HarVisit]:
    """Returns the visits that become sessions.

    If any page streams a video, the pages that have only an ad or a background clip are left out.
    """
    streaming_pages = {visit.page_url for visit in visits if visit.has_stream}

    def shows_video(visit: HarVisit) -> bool:
        return visit.has_picture and (not streaming_pages or visit.page_url in streaming_pages)

    return [visit for visit in visits if visit.manifest_error or shows_video(visit)]


def visit_notes(visits: Sequence[HarVisit], manifests: Mapping[Path, str]) -> list[str]:
    """Returns notes for the user on a log's manifests, and on how it was split."""
    notes = list(dict.fromkeys(note for visit in visits for note in visit.matched.notes))
    matched_by = {request.place.matched_by for visit in visits for request in visit.matched.requests}
    if manifests and matched_by.isdisjoint({"manifest", "master"}):
        notes.append("No request fits a given manifest. HLS needs the media playlists as well as the master.")
    session_count = len(video_visits(visits))
    if session_count > 1:
        notes.append(f"The log has {session_count} visits to a video, and each is a session of its own.")
    if 0 < session_count < len(visits):
        notes.append(f"Pages that stream no video are left out: {len(visits) - session_count}.")
    return notes


def _split_by_page(log: HarLog) -> list[HarLog]:
    """Returns a log for each page. An entry that names no page belongs to the page that was last opened."""
    pages = {page.id: page for page in log.pages}
    first_entries: dict[str, HarEntry] = {}
    for entry in log.entries:
        if entry.page_id in pages:
            first_entries.setdefault(entry.page_id, entry)
    if len(first_entries) < 2:
        return [log]
    page_ids = list(first_entries)
    opening_times = [entry.started_at for entry in first_entries.values()]
    entries_by_page: dict[str, list[HarEntry]] = defaultdict(list)
    for entry in log.entries:
        page_id = entry.page_id
        if page_id not in pages:
            opened_count = bisect_right(opening_times, entry.started_at)
            page_id = page_ids[max(opened_count - 1, 0)]
        entries_by_page[page_id].append(entry)
    return [log.with_entries(entries_by_page[page_id], pages[page_id]) for page_id in page_ids]


def _with_ids(visits: Sequence[HarVisit], log_id: str) -> list[HarVisit]:
    """Gives each visit an id that no option changes. The first with a video has the log's own.

    These are the sessions' ids, by which a later import of the same file finds them.
    """
    main_visit = _first_with_video(visits)
    identified = []
    for visit in visits:
        if visit is main_visit:
            visit_id = log_id
        else:
            first = visit.log.entries[0]
            hashed = ascii((log_id, first.page_id, first.started_at.isoformat()))
            visit_id = hashlib.sha256(hashed.encode()).hexdigest()[:32]
        identified.append(replace(visit, log=replace(visit.log, id=visit_id)))
    return identified


def _first_with_video(visits: Sequence[HarVisit]) -> HarVisit:
    """Returns the first visit that requests video, or else the first visit.

    It uses the entries and not the matches, which depend on the user's manifests and would change the ids.
    """
    for visit in visits:
        if any(_asks_for_stream(entry) for entry in visit.log.entries):
            return visit
    for visit in visits:
        if any(entry.role == "media" for entry in visit.log.entries):
            return visit
    return visits[0]


def _asks_for_stream(entry: HarEntry) -> bool:
    return entry.asks_for_manifest or (entry.role == "media" and site_of(entry.url) is not None)


def _with_end_times(visits: Sequence[HarVisit]) -> list[HarVisit]:
    """Ends each visit when the next begins, unless it goes on fetching media, as it can in another tab."""
    ended = []
    for visit, next_visit in pairwise(visits):
        left_s = visit.log.start_s(next_visit.log.entries[0])
        goes_on = any(request.started_s > left_s for request in visit.matched.requests)
        ended.append(visit if goes_on else replace(visit, left_s=left_s))
    return [*ended, visits[-1]]
