"""A log's media requests, each placed by a manifest, or else by its site's URL pattern."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from collector.har_import.har.log import Fetch, Log, content_length
from collector.har_import.matching.catalogue import Catalogue, canonical, check_unambiguous, short_name
from collector.har_import.matching.gathering import gather
from collector.har_import.matching.measuring import measured
from collector.har_import.matching.ranges import Match
from collector.har_import.merging import filled
from collector.har_import.sites import site_of
from collector.media.manifests.addresses import address, is_ad
from collector.media.manifests.model import Resource
from collector.media.roles import role_of
from storage.imported import MediaRequest, Outage, Place


@dataclass(frozen=True)
class Matched:
    requests: tuple[MediaRequest, ...]
    outages: tuple[Outage, ...]
    notes: tuple[str, ...]


def match_requests(log: Log, manifests: Mapping[Path, str], shared: Sequence[Fetch] = ()) -> Matched:
    """Place each media request of one visit.

    Args:
        log: The visit.
        manifests: The text of each file that the user gave.
        shared: The requests of the whole HAR that have a manifest or an initialization segment as their body.
    """
    notes: list[str] = []
    catalogue = Catalogue(log.fetches, gather(log, manifests, shared, notes))
    matches = {
        entry: match
        for entry, fetch in enumerate(log.fetches)
        if fetch.is_download and not fetch.body.manifest
        if (match := _match(fetch, log.time_s(fetch.started_at), catalogue))
    }
    check_unambiguous(matches.values())
    headers = [fetch for fetch in (*log.fetches, *shared) if fetch.body.header]
    places = {
        entry: measured(match.place, log.fetches[entry].body, _header(match, log.fetches[entry], headers))
        for entry, match in _numbered(matches, log.fetches).items()
    }
    if catalogue.history.is_polled(log):
        places |= {entry: replace(p, live=True) for entry, p in places.items() if p.matched_by != "manifest"}
    asked_s = _first_asked_s(log, places)
    requests = []
    for entry, place in places.items():
        fetch = log.fetches[entry]
        started_s = log.time_s(fetch.started_at)
        requests.append(
            MediaRequest(
                entry=entry,
                started_s=started_s,
                ended_s=started_s + fetch.duration_s,
                asked_s=asked_s[place.video, place.ad and not place.stitched],
                bytes=fetch.size,
                complete=_is_complete(fetch, matches[entry].expected_bytes),
                cancelled=fetch.cancelled,
                transport_stream="mp2t" in fetch.mime_type or address(fetch.url).name.endswith(".ts"),
                place=place,
            )
        )
    return Matched(tuple(requests), catalogue.history.outages(log), tuple(notes))


def _match(fetch: Fetch, time_s: float, catalogue: Catalogue) -> Match | None:
    site = site_of(fetch.asked_url)
    by_site = site.place(fetch.asked_url) if site else None
    match = catalogue.find(fetch, time_s)
    if match and match.place.kind is None and (variant := catalogue.find_variant(fetch)):
        told = replace(match.place, video=variant.video, picture=variant.picture, sound=variant.sound)
        match = replace(match, place=filled(told, variant))
    if not match and (by_site or _looks_like_media(fetch)):
        place = catalogue.find_variant(fetch) or Place(
            kind="audio" if fetch.mime_type.startswith("audio/") else None
        )
        is_header = "init" in address(fetch.url).name.lower() or (
            fetch.body.header and not fetch.body.fragments
        )
        if is_header and not by_site and (fetch.size or 0) < 100_000:
            place = replace(place, kind="header")
        match = Match(replace(place, ad=place.ad or is_ad(fetch.url)))
    if match and by_site:
        return replace(match, place=_with_site(match.place, by_site))
    return match


def _looks_like_media(fetch: Fetch) -> bool:
    """Fonts come as application/octet-stream too, and YouTube sends its MPD and empty beacons as video/."""
    misleading = fetch.size == 0 or "octet-stream" in fetch.mime_type
    mime_type = "" if misleading else fetch.mime_type
    resource_type = "other" if fetch.resource_type == "document" else fetch.resource_type
    return role_of(fetch.url, mime_type, resource_type) == "media"


def _with_site(listed: Place, by_site: Place) -> Place:
    """The manifest knows the times and the picture better, and the site which video it is."""
    best = listed if listed.matched_by == "manifest" and listed.duration_s else by_site
    return replace(
        filled(best, filled(by_site, listed)),
        kind="header" if listed.kind == "header" else by_site.kind,
        start_s=best.start_s,
        video=by_site.video,
        stream=by_site.stream,
        ad=by_site.ad,
        number=by_site.number,
        picture=filled(listed.picture, by_site.picture),
    )


def _numbered(matches: dict[int, Match], fetches: Sequence[Fetch]) -> dict[int, Match]:
    """Numbers the segments that no playlist lists by the part of their names that counts up."""
    if any(match.place.matched_by == "manifest" for match in matches.values()):
        return matches
    groups: dict[object, dict[int, list[str]]] = defaultdict(dict)
    for entry, match in matches.items():
        asked = address(fetches[entry].asked_url)
        pieces = re.split(r"([0-9]{1,15})", asked.name.rpartition(".")[0])
        if match.place.matched_by != "site" and match.place.kind != "header" and len(pieces) > 1:
            groups[asked.folder.steps, tuple(pieces[::2])][entry] = pieces[1::2]
    numbered = dict(matches)
    for shape, group in groups.items():
        columns = list(zip(*group.values(), strict=True))
        counter = max(range(len(columns)), key=lambda at: (len(set(columns[at])), at))
        if len(set(columns[counter])) == 1 and not any(matches[entry].place.stream for entry in group):
            continue  # a single file, such as film-720.mp4
        for entry, digits in group.items():
            place = matches[entry].place
            stream = place.stream or short_name(repr((shape, digits[:counter], digits[counter + 1 :])))
            numbered[entry] = Match(replace(place, number=int(digits[counter]), stream=stream))
    return numbered


def _header(match: Match, fetch: Fetch, headers: Sequence[Fetch]) -> bytes:
    """Without a manifest to name it, a fragment's header can only be at the start of the same file."""
    if not fetch.body.fragments:
        return b""
    wanted = address(canonical(match.header or Resource(fetch.asked_url)).url)
    found = ((address(canonical(Resource(other.asked_url)).url), other) for other in headers)
    fitting = [(len(wanted.query & asked.query), other) for asked, other in found if wanted.covers(asked)]
    return max(fitting, key=lambda fit: fit[0])[1].body.header if fitting else match.inline_header


def _first_asked_s(log: Log, places: Mapping[int, Place]) -> dict[tuple[str, bool], float]:
    """When each video was first asked for: at the first manifest request that no earlier video explains."""
    asked_s: dict[tuple[str, bool], float] = {}
    waiting: list[Fetch] = []
    for entry, fetch in enumerate(log.fetches):
        if not (place := places.get(entry)):
            if fetch.body.manifest or fetch.role in ("hls", "dash") or "/api/manifest/" in fetch.url:
                waiting.append(fetch)
            continue
        key = (place.video, place.ad and not place.stitched)
        if key not in asked_s:
            own = [other for other in waiting if is_ad(other.url) <= key[1] and _may_list(other, place)]
            asked_s[key] = log.time_s((own or [fetch])[0].started_at)
            waiting = [other for other in waiting if other not in own]
    return asked_s


def _may_list(manifest: Fetch, place: Place) -> bool:
    site = site_of(manifest.url)
    return not site or site.playlist_video(manifest.url) in (None, place.video)


def _is_complete(fetch: Fetch, listed_bytes: int | None) -> bool:
    # Chromium says "aborted" of a request that the player dropped after its last byte, too.
    length = content_length(fetch.received)
    harmless = fetch.cancelled and length and fetch.size == length
    if (
        (fetch.error and not harmless)
        or not (200 <= fetch.status < 300 or fetch.status == 304)
        or "html" in fetch.mime_type
    ):
        return False
    if fetch.size is None or fetch.status == 304:
        return True
    # A range that is asked for can reach past the file's end; the reply's own length cannot.
    expected = length or listed_bytes or 1
    # YouTube answers with the address of another server, as text, where that one has the segment.
    return fetch.size >= expected and not (fetch.mime_type == "text/plain" and site_of(fetch.url))
