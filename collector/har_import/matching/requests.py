"""Finds the media requests of a visit (one opening of a video), and identifies what each one fetched.

The result for a request is a `Place`: its video, rendition, times and tracks. It comes from a manifest,
from a known site's URL format, or from the file's name.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from collector.har_import.har.log import HarEntry, HarLog, content_length
from collector.har_import.matching.body_measurement import with_measured_body
from collector.har_import.matching.byte_ranges import SegmentMatch
from collector.har_import.matching.manifest_loader import ManifestLoader
from collector.har_import.matching.segment_index import SegmentIndex, check_unambiguous, hashed_name
from collector.har_import.merging import fill_missing
from collector.har_import.sites import canonical_resource, site_of
from collector.har_import.timeline import is_separate_ad
from collector.media.manifests.model import Resource
from collector.media.manifests.urls import comparable_url, is_ad
from collector.media.roles import role_of
from storage.imported import MediaRequest, Outage, Place

_MAX_INIT_SEGMENT_BYTES = 100_000


@dataclass(frozen=True)
class MatchedRequests:
    """A visit's media requests, its live playlists' outages, and notes on manifests that were unreadable."""

    requests: tuple[MediaRequest, ...]
    outages: tuple[Outage, ...]
    notes: tuple[str, ...]


def match_requests(
    log: HarLog, manifests: Mapping[Path, str], shared_entries: Sequence[HarEntry]
) -> MatchedRequests:
    """Identifies what each media request of one visit fetched.

    Args:
        log: The visit.
        manifests: The text of each manifest file that the user gave.
        shared_entries: The entries of the whole HAR whose body is a manifest or an initialization segment.

    Raises:
        HarError: One of the user's manifests cannot be read, or fits several renditions.
    """
    loader = ManifestLoader(log, manifests, shared_entries)
    segment_index = SegmentIndex(log.entries, loader.load_all())
    matches = {}  # this and `places` are keyed by the entry's index
    for index, entry in enumerate(log.entries):
        if not entry.is_download or entry.body.manifest:
            continue
        if match := _match_entry(entry, log.start_s(entry), segment_index):
            matches[index] = match
    check_unambiguous(matches.values())

    init_entries = [entry for entry in (*log.entries, *shared_entries) if entry.body.moov_boxes]
    is_polled = segment_index.history.is_polled(log)
    places = {}
    for index, match in _number_by_name(matches, log.entries).items():
        entry = log.entries[index]
        place = with_measured_body(match.place, entry.body, _find_init_data(match, entry, init_entries))
        if is_polled and place.matched_by != "manifest":
            place = replace(place, live=True)
        places[index] = place

    opening_times_s = _opening_times_s(log, places)
    requests = []
    for index, place in places.items():
        entry = log.entries[index]
        requests.append(
            MediaRequest(
                entry=index,
                started_s=log.start_s(entry),
                ended_s=log.end_s(entry),
                asked_s=opening_times_s[_video_key(place)],
                bytes=entry.size,
                complete=_is_complete(entry, matches[index].expected_bytes),
                cancelled=entry.cancelled,
                transport_stream="mp2t" in entry.mime_type or comparable_url(entry.url).name.endswith(".ts"),
                place=place,
            )
        )
    return MatchedRequests(tuple(requests), segment_index.history.outages(log), tuple(loader.notes))


def _match_entry(entry: HarEntry, time_s: float, segment_index: SegmentIndex) -> SegmentMatch | None:
    """Returns what a request fetched, or None if it is not media."""
    site = site_of(entry.original_url)
    site_place = site.read_place(entry.original_url) if site else None
    match = segment_index.find_segment(entry, time_s)
    if match is None:
        if not site_place and not _looks_like_media(entry):
            return None
        place = _guess_place(entry, segment_index)
        if not site_place and _looks_like_init_segment(entry):
            place = replace(place, kind="header")
        match = SegmentMatch(place)
    elif match.place.kind is None and (variant := segment_index.find_variant(entry)):
        # Its playlist could not be joined to a master, but its folder identifies the variant.
        place = replace(match.place, video=variant.video, picture=variant.picture, sound=variant.sound)
        match = replace(match, place=fill_missing(place, variant))
    if site_place:
        return replace(match, place=_combine_with_site(match.place, site_place))
    return match


def _guess_place(entry: HarEntry, segment_index: SegmentIndex) -> Place:
    """Returns what little is known of media that no playlist lists."""
    place = segment_index.find_variant(entry)
    if place is None:
        place = Place(kind="audio" if entry.mime_type.startswith("audio/") else None)
    return replace(place, ad=place.ad or is_ad(entry.url))


def _looks_like_media(entry: HarEntry) -> bool:
    # Fonts come as application/octet-stream too, and YouTube sends its MPD and empty beacons as video/.
    type_is_misleading = entry.size == 0 or "octet-stream" in entry.mime_type
    mime_type = "" if type_is_misleading else entry.mime_type
    resource_type = "other" if entry.resource_type == "document" else entry.resource_type
    return role_of(entry.url, mime_type, resource_type) == "media"


def _looks_like_init_segment(entry: HarEntry) -> bool:
    is_named_so = "init" in comparable_url(entry.url).name.lower()
    has_only_init_data = bool(entry.body.moov_boxes) and not entry.body.moof_boxes
    return (is_named_so or has_only_init_data) and (entry.size or 0) < _MAX_INIT_SEGMENT_BYTES


def _combine_with_site(listed: Place, site_place: Place) -> Place:
    """Takes the times and the picture from the manifest where it has them, and the video from the site."""
    timed = listed if listed.matched_by == "manifest" and listed.duration_s else site_place
    return replace(
        fill_missing(timed, fill_missing(site_place, listed)),
        kind="header" if listed.kind == "header" else site_place.kind,
        start_s=timed.start_s,
        video=site_place.video,
        stream=site_place.stream,
        ad=site_place.ad,
        number=site_place.number,
        picture=fill_missing(listed.picture, site_place.picture),
    )


def _number_by_name(matches: dict[int, SegmentMatch], entries: Sequence[HarEntry]) -> dict[int, SegmentMatch]:
    """Numbers segments by the part of their file names that counts up, if no manifest lists any.

    In "v720_seg12.ts" the pattern is ("v", "_seg", ""), and the numbers are "720" and "12". The number that
    varies most among the names of one pattern counts the segments, and the others distinguish the streams.
    """
    if any(match.place.matched_by == "manifest" for match in matches.values()):
        return matches
    groups: dict[Hashable, dict[int, list[str]]] = defaultdict(dict)
    for index, match in matches.items():
        requested = comparable_url(entries[index].original_url)
        stem = requested.name.rpartition(".")[0]
        pieces = re.split(r"([0-9]{1,15})", stem)
        pattern, numbers = tuple(pieces[::2]), pieces[1::2]
        if numbers and match.place.matched_by != "site" and match.place.kind != "header":
            groups[requested.folder.path_parts, pattern][index] = numbers

    numbered = dict(matches)
    for folder_and_pattern, numbers_by_index in groups.items():
        value_counts = [len(set(column)) for column in zip(*numbers_by_index.values(), strict=True)]
        # Of several numbers that vary equally, the last is taken.
        value_count, counter_at = max((count, position) for position, count in enumerate(value_counts))
        if value_count == 1 and not any(matches[index].place.stream for index in numbers_by_index):
            continue  # a single file, such as film-720.mp4
        for index, numbers in numbers_by_index.items():
            place = matches[index].place
            all_but_counter = (folder_and_pattern, numbers[:counter_at], numbers[counter_at + 1 :])
            stream = place.stream or hashed_name(repr(all_but_counter))
            numbered[index] = SegmentMatch(replace(place, number=int(numbers[counter_at]), stream=stream))
    return numbered


def _find_init_data(match: SegmentMatch, entry: HarEntry, init_entries: Sequence[HarEntry]) -> bytes:
    """Returns the initialization segment of the MP4 fragment in the entry's body, or no bytes."""
    if not entry.body.moof_boxes:
        return b""
    # If no manifest names the initialization segment, it can only be at the start of the fragment's file.
    init_address = comparable_url(canonical_resource(match.init_segment or Resource(entry.original_url)).url)
    best_data, best_score = match.inline_init_data, -1
    for candidate in init_entries:
        requested = comparable_url(canonical_resource(Resource(candidate.original_url)).url)
        shared_parameters = len(init_address.query & requested.query)
        if init_address.covers(requested) and shared_parameters > best_score:
            best_data, best_score = candidate.body.moov_boxes, shared_parameters
    return best_data


def _video_key(place: Place) -> tuple[str, bool]:
    """Returns a key for the video. The name is not enough: an ad and the content may both have none."""
    return place.video, is_separate_ad(place)


def _opening_times_s(log: HarLog, places: Mapping[int, Place]) -> dict[tuple[str, bool], float]:
    """Returns when each video was first asked for.

    That is the first manifest request not assigned to an earlier video, or else the first media request.
    """
    times_s: dict[tuple[str, bool], float] = {}
    unassigned: list[HarEntry] = []
    for index, entry in enumerate(log.entries):
        place = places.get(index)
        if place is None:
            if entry.body.manifest or entry.role in ("hls", "dash") or "/api/manifest/" in entry.url:
                unassigned.append(entry)
        elif _video_key(place) not in times_s:
            manifests = [manifest for manifest in unassigned if _may_list(manifest, place)]
            times_s[_video_key(place)] = log.start_s(manifests[0] if manifests else entry)
            unassigned = [manifest for manifest in unassigned if manifest not in manifests]
    return times_s


def _may_list(manifest: HarEntry, place: Place) -> bool:
    """Returns whether a manifest may be that of the place's video, as far as its URL tells."""
    if is_ad(manifest.url) and not is_separate_ad(place):
        return False
    site = site_of(manifest.url)
    return not site or site.manifest_video(manifest.url) in (None, place.video)


def _is_complete(entry: HarEntry, listed_bytes: int | None) -> bool:
    """Returns whether the whole segment arrived."""
    declared_bytes = content_length(entry.response_headers)
    # Chromium says "aborted" of a request that the player dropped after its last byte, too.
    was_dropped_when_done = entry.cancelled and declared_bytes and entry.size == declared_bytes
    if entry.error and not was_dropped_when_done:
        return False
    if not entry.has_success_status or "html" in entry.mime_type:
        return False
    if entry.size is None or entry.status == 304:
        return True
    # If another server has the segment, YouTube answers with that server's URL as plain text.
    if entry.mime_type == "text/plain" and site_of(entry.url):
        return False
    # A range that is asked for can reach past the file's end. The response's own length cannot.
    return entry.size >= (declared_bytes or listed_bytes or 1)
