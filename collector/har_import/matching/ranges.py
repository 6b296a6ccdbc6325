"""Chooses among the listed segments that have a request's address."""

from dataclasses import dataclass, replace
from pathlib import Path

from collector.media.manifests.addresses import Address
from collector.media.manifests.model import ByteRange, Resource
from storage.imported import Place


@dataclass(frozen=True)
class Match:
    """`header` is its initialization segment. `prefix` is what a relative address left open."""

    place: Place
    header: Resource | None = None
    inline_header: bytes = b""
    file: Path | None = None
    prefix: tuple[str, ...] = ()
    expected_bytes: int | None = None


@dataclass(frozen=True)
class Item:
    """A listed segment. `listed_s` is when a manifest first put this address at this place."""

    address: Address
    range: ByteRange | None
    match: Match
    single_file: bool = False
    listed_s: float = 0.0


def overlap(listed: ByteRange | None, asked: ByteRange | None) -> bool:
    return not listed or not asked or (listed.offset < asked.end and asked.offset < listed.end)


def by_range(items: list[Item], asked: ByteRange | None, file_size: int | None) -> Match | None:
    """A segment is its URL and its range. A request may also span several, or take a piece of one."""
    if exact := [item for item in items if item.range == asked]:
        return _only(exact)
    headers = [item for item in items if item.match.place.kind == "header"]
    media = [item for item in items if item.match.place.kind != "header"]
    if not media or (asked and any(item.range and asked.end <= item.range.end for item in headers)):
        return headers[0].match
    if whole := [item for item in media if item.range is None]:
        match = _only(whole)
        if match and asked and (whole[0].single_file or asked.length < (file_size or 0)):
            return replace(match, place=_share(match.place, asked, file_size))
        return match
    if asked is None or len({item.match.place.stream for item in media}) > 1:
        return None
    # A low-latency playlist lists the same bytes as a segment and as its parts.
    longest = {
        item.match.place.number: item
        for item in sorted(media, key=lambda item: item.range.length if item.range else 0)
    }
    spans = [(item.range, item.match) for item in longest.values() if item.range]
    spans.sort(key=lambda span: span[0])
    places = [
        _share(
            match.place,
            ByteRange(
                max(asked.offset - own.offset, 0), min(asked.end, own.end) - max(asked.offset, own.offset)
            ),
            own.length,
        )
        for own, match in spans
    ]
    durations_s = [place.duration_s for place in places if place.duration_s]
    duration_s = sum(durations_s) if len(durations_s) == len(places) else None
    return replace(
        spans[0][1], place=replace(places[0], duration_s=duration_s, by_share=any(p.by_share for p in places))
    )


def _only(items: list[Item]) -> Match | None:
    """None where the address could be that of different renditions or, by its query, segments."""
    first = items[0]
    if first.match.place.kind == "header":
        return first.match
    for item in items[1:]:
        place, other = first.match.place, item.match.place
        if place.picture.height not in (None, other.picture.height) and other.picture.height:
            return None
        if item.address.query != first.address.query and place.number != other.number:
            return None
    place = replace(first.match.place, whole_file=first.single_file)
    return replace(first.match, place=place, expected_bytes=first.range and first.range.length)


def _share(place: Place, piece: ByteRange, size: int | None) -> Place:
    if piece.length == size:
        return place
    if not size or place.start_s is None or place.duration_s is None:
        return replace(place, number=None, start_s=None, duration_s=None, whole_file=False)
    start_s = place.start_s + piece.offset / size * place.duration_s
    duration_s = piece.length / size * place.duration_s
    return replace(place, start_s=start_s, duration_s=duration_s, by_share=True, whole_file=False)
