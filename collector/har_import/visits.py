"""Splits a log into visits. Each visit is one opening of a video, and becomes a session of its own."""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from collector.har_import.har import schema
from collector.har_import.har.log import Fetch, Log
from collector.har_import.har.workers import with_relays_marked
from collector.har_import.matching.requests import Matched, match_requests
from collector.har_import.reopening import reopenings
from collector.har_import.sites import site_of
from collector.media.manifests.addresses import address, is_ad
from storage.redaction.urls import redact_url


@dataclass(frozen=True)
class Visit:
    """A part of a log, with its requests matched. `left_s` is when the next part took its place."""

    log: Log
    matched: Matched
    left_s: float | None = None

    @property
    def has_picture(self) -> bool:
        return any(request.place.kind in ("video", None) for request in self.matched.requests)

    @property
    def has_stream(self) -> bool:
        """Whether it has segments of a video, and not only ads or single files."""
        places = (request.place for request in self.matched.requests if not request.place.ad)
        return any(
            place.kind in ("video", None) and (place.matched_by != "nothing" or place.number is not None)
            for place in places
        )

    @property
    def manifest_error(self) -> str | None:
        """Say why no segment came, where the cause is a manifest that could not be fetched."""
        last = {
            address(fetch.asked_url).steps: fetch
            for fetch in self.log.fetches
            if fetch.asks_for_manifest and fetch.is_download and not fetch.cancelled and not is_ad(fetch.url)
        }
        failed = next((fetch for fetch in last.values() if not fetch.succeeded), None)
        if failed is None or any(
            r.place.kind in ("video", None) and not r.place.ad for r in self.matched.requests
        ):
            return None
        answer = f"HTTP {failed.status}" if failed.status >= 400 else "no complete answer"
        return f"the manifest {redact_url(failed.url.partition('?')[0])} got {answer}"

    @property
    def page_url(self) -> str | None:
        return next((fetch.url for fetch in self.log.fetches if fetch.is_page), None)


def split_visits(log: Log, manifests: Mapping[Path, str]) -> list[Visit]:
    """Return all parts of the log in their order, whether they show a video or not.

    Args:
        log: The whole log.
        manifests: The text of each manifest file that the user gave.
    """
    if not log.fetches:
        return []
    log = replace(log, fetches=with_relays_marked(log.fetches))
    # The browser may take a manifest or a header from its cache on a later visit, and log no body.
    shared = [fetch for fetch in log.fetches if fetch.body.manifest or fetch.body.header]
    visits = []
    for page in _pages(log):
        matched = match_requests(page, manifests, shared)
        beginnings = reopenings(page, matched.requests)
        if not beginnings:
            visits.append(Visit(page, matched))
            continue
        for first, stop in pairwise([0, *beginnings, len(page.fetches)]):
            part = page.part(page.fetches[first:stop], schema.Page() if first else page.page)
            visits.append(Visit(part, match_requests(part, manifests, shared)))
    return list(_with_ends(_with_ids(visits, log)))


def video_visits(visits: Sequence[Visit]) -> list[Visit]:
    """Return the visits that are sessions.

    Beside a page that streams, another page with only an ad or a background clip is not a visit to a video.
    """
    streaming = {visit.page_url for visit in visits if visit.has_stream}
    return [
        visit
        for visit in visits
        if visit.manifest_error or (visit.has_picture and (not streaming or visit.page_url in streaming))
    ]


def visit_notes(visits: Sequence[Visit], manifests: Mapping[Path, str]) -> list[str]:
    """Return the remarks on a log's manifests, and on how it was split."""
    notes = list(dict.fromkeys(note for visit in visits for note in visit.matched.notes))
    matched_by = {request.place.matched_by for visit in visits for request in visit.matched.requests}
    if manifests and not matched_by & {"manifest", "master"}:
        notes.append("No request fits a given manifest. HLS needs the media playlists as well as the master.")
    sessions = len(video_visits(visits))
    if sessions > 1:
        notes.append(f"The log has {sessions} visits to a video, and each is a session of its own.")
    if 0 < sessions < len(visits):
        notes.append(f"Pages that stream no video are left out: {len(visits) - sessions}.")
    return notes


def _pages(log: Log) -> list[Log]:
    """Return each page's requests. One that names no page belongs to the page that was last opened."""
    listed = {page.id: page for page in log.pages}
    firsts: dict[str, Fetch] = {}
    for fetch in log.fetches:
        if fetch.page in listed:
            firsts.setdefault(fetch.page, fetch)
    if len(firsts) < 2:
        return [log]
    names, times = list(firsts), [fetch.started_at for fetch in firsts.values()]
    groups: dict[str, list[Fetch]] = defaultdict(list)
    for fetch in log.fetches:
        current = names[max(bisect_right(times, fetch.started_at) - 1, 0)]
        groups[fetch.page if fetch.page in listed else current].append(fetch)
    return [log.part(groups[name], listed[name]) for name in names]


def _with_ids(visits: Sequence[Visit], log: Log) -> list[Visit]:
    """Give each visit an id that no option changes. The first with a video has the log's own."""
    streaming = (visit for visit in visits if any(map(_asks_for_stream, visit.log.fetches)))
    playing = (v for v in visits if any(fetch.role == "media" for fetch in v.log.fetches))
    main = next(streaming, next(playing, visits[0]))
    named = []
    for visit in visits:
        first = visit.log.fetches[0]
        digest = hashlib.sha256(ascii((log.id, first.page, first.started_at.isoformat())).encode())
        own_id = log.id if visit is main else digest.hexdigest()[:32]
        named.append(replace(visit, log=replace(visit.log, id=own_id)))
    return named


def _asks_for_stream(fetch: Fetch) -> bool:
    return fetch.asks_for_manifest or (fetch.role == "media" and site_of(fetch.url) is not None)


def _with_ends(visits: Sequence[Visit]) -> Iterator[Visit]:
    """A visit ends when the next begins, unless it goes on fetching media, as it can in another tab."""
    for visit, following in pairwise(visits):
        left_s = visit.log.time_s(following.log.fetches[0].started_at)
        goes_on = any(request.started_s > left_s for request in visit.matched.requests)
        yield visit if goes_on else replace(visit, left_s=left_s)
    yield visits[-1]
