"""Chooses by byte range among the listed segments that have a request's address.

A `Place` describes what one request fetched. Its kind is "header" for an initialization segment.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from collector.media.manifests.model import ByteRange, Resource
from collector.media.manifests.urls import ComparableUrl
from storage.imported import Place


@dataclass(frozen=True)
class SegmentMatch:
    """What a request turned out to fetch.

    Attributes:
        init_segment: Where its initialization segment is.
        inline_init_data: That segment's bytes, where the manifest itself holds them.
        manifest_file: The user's manifest file that lists the segment, if any.
        unlisted_folders: The leading folders of the request's path, which the manifest's relative URL omits.
        expected_bytes: The length of its listed byte range.
    """

    place: Place
    init_segment: Resource | None = None
    inline_init_data: bytes = b""
    manifest_file: Path | None = None
    unlisted_folders: tuple[str, ...] = ()
    expected_bytes: int | None = None


@dataclass(frozen=True)
class IndexedSegment:
    """A segment that a manifest lists, with the match that a request for it gets.

    Attributes:
        is_whole_file: Whether it is a rendition's only file, which the player reads by byte ranges.
        listed_s: When a manifest first put this address at this place.
    """

    address: ComparableUrl
    byte_range: ByteRange | None
    match: SegmentMatch
    is_whole_file: bool = False
    listed_s: float = 0.0


def may_overlap(listed: ByteRange | None, requested: ByteRange | None) -> bool:
    """Returns whether two ranges of one file share a byte. None stands for the whole file."""
    if listed is None or requested is None:
        return True
    return listed.offset < requested.end and requested.offset < listed.end


def match_by_range(
    candidates: list[IndexedSegment], requested: ByteRange | None, file_size: int | None
) -> SegmentMatch | None:
    """Returns what a request fetched: one segment, a piece of one, or several. It is None if that is unclear.

    Args:
        candidates: The segments at the request's address whose ranges overlap its range.
        requested: The request's range, or None for the whole file.
        file_size: The size of the whole file, if the server said.
    """
    if exact := [segment for segment in candidates if segment.byte_range == requested]:
        return _sole_match(exact)
    init_segments = [segment for segment in candidates if segment.match.place.kind == "header"]
    media = [segment for segment in candidates if segment.match.place.kind != "header"]
    if not media or any(_ends_within(requested, segment.byte_range) for segment in init_segments):
        return init_segments[0].match
    if without_range := [segment for segment in media if segment.byte_range is None]:
        match = _sole_match(without_range)
        if match and requested and (without_range[0].is_whole_file or requested.length < (file_size or 0)):
            return replace(match, place=_place_of_piece(match.place, requested, file_size))
        return match
    if requested is None or len({segment.match.place.stream for segment in media}) > 1:
        return None
    return _match_across(media, requested)


def _ends_within(requested: ByteRange | None, listed: ByteRange | None) -> bool:
    return requested is not None and listed is not None and requested.end <= listed.end


def _sole_match(segments: list[IndexedSegment]) -> SegmentMatch | None:
    """Returns the first segment's match, or None if the segments are ambiguous.

    The segments share a path. They are ambiguous if they differ in picture height, or in both their query and
    their number, since the query then selects the segment. A different query alone is a renewed token, and a
    different number alone is one file that is listed twice.
    """
    first, *others = segments
    place = first.match.place
    if place.kind == "header":
        return first.match
    for other in others:
        other_place = other.match.place
        if other_place.picture.height and place.picture.height not in (None, other_place.picture.height):
            return None
        if other.address.query != first.address.query and other_place.number != place.number:
            return None
    return replace(
        first.match,
        place=replace(place, whole_file=first.is_whole_file),
        expected_bytes=first.byte_range.length if first.byte_range else None,
    )


def _match_across(segments: list[IndexedSegment], requested: ByteRange) -> SegmentMatch:
    """Returns the match for a request that covers all or part of one or more segments of one file."""
    ranged = [(segment.byte_range, segment.match) for segment in segments if segment.byte_range]
    # A low-latency playlist lists the same bytes as a segment and as its parts, so only the longest counts.
    ranged.sort(key=lambda pair: pair[0].length)
    longest_by_number = {match.place.number: (listed, match) for listed, match in ranged}
    in_file_order = sorted(longest_by_number.values(), key=lambda pair: pair[0])

    places = []
    for listed, match in in_file_order:
        start, end = max(requested.offset, listed.offset), min(requested.end, listed.end)
        piece = ByteRange(start - listed.offset, end - start)
        places.append(_place_of_piece(match.place, piece, listed.length))
    durations_s = [place.duration_s for place in places if place.duration_s]
    joined = replace(
        places[0],
        duration_s=sum(durations_s) if len(durations_s) == len(places) else None,
        by_share=any(place.by_share for place in places),
    )
    _, first_match = in_file_order[0]
    return replace(first_match, place=joined)


def _place_of_piece(place: Place, piece: ByteRange, total_bytes: int | None) -> Place:
    """Estimates the times of a piece of a segment from its share of the bytes, as at a constant bitrate."""
    if piece.length == total_bytes:
        return place
    if not total_bytes or place.start_s is None or place.duration_s is None:
        return replace(place, number=None, start_s=None, duration_s=None, whole_file=False)
    start_s = place.start_s + piece.offset / total_bytes * place.duration_s
    duration_s = piece.length / total_bytes * place.duration_s
    return replace(place, start_s=start_s, duration_s=duration_s, by_share=True, whole_file=False)
