"""Looks requests up in manifests."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from collector.har_import.errors import HarError
from collector.har_import.har.log import Fetch
from collector.har_import.matching.gathering import Source
from collector.har_import.matching.outages import PlaylistHistory
from collector.har_import.matching.ranges import Item, Match, by_range, overlap
from collector.har_import.sites import site_of
from collector.media.manifests.addresses import Address, address, is_ad
from collector.media.manifests.codecs import codec_name
from collector.media.manifests.model import ListedSegment, Rendition, Resource
from storage.imported import ImportedTrack, Place

# Exporters round times, so a request can seem to start before the playlist that led to it has arrived.
_CLOCK_SLACK_S = 0.25


def canonical(resource: Resource) -> Resource:
    site = site_of(resource.url)
    return site.canonical(resource) if site else resource


def short_name(text: str) -> str:
    """Names come from URLs, which are not stored."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8] if text else ""


class Catalogue:
    """Keeps those of the manifests' segments that share a file name with a request."""

    def __init__(self, fetches: Sequence[Fetch], sources: Iterable[Source]) -> None:
        self._urls = {canonical(Resource(fetch.asked_url)).url for fetch in fetches}
        self._names = {address(url).name for url in self._urls}
        self._items: dict[str, dict[object, Item]] = defaultdict(dict)
        self._series: set[object] = set()
        self._variants: list[tuple[Address, Place]] = []
        self.history = PlaylistHistory()
        for source in sources:
            self._add(source)

    def find(self, fetch: Fetch, time_s: float) -> Match | None:
        """Return the segment that a request made at `time_s` asked for."""
        resource = canonical(Resource(fetch.asked_url, fetch.range))
        asked = address(resource.url)
        items = [item for item in self._items[asked.name].values() if overlap(item.range, resource.range)]
        items = [item for item in items if item.address.covers(asked)]
        if not items:
            return None
        scores = [(len(item.address.steps), len(item.address.query & asked.query)) for item in items]
        most = max(scores)
        items = [item for item, score in zip(items, scores, strict=True) if score == most]
        match = by_range(_current(items, time_s), resource.range, fetch.file_size)
        return match and replace(match, prefix=asked.steps[: -most[0]])

    def find_variant(self, fetch: Fetch) -> Place | None:
        """With a master alone: the variant whose playlist lies in the request's folder, if just one does."""
        folder = address(fetch.asked_url).folder
        fitting = [(len(own.steps), place) for own, place in self._variants if own.covers(folder)]
        deepest = max((depth for depth, _ in fitting), default=0)
        places = {place for depth, place in fitting if depth == deepest}
        return places.pop() if len(places) == 1 else None

    def _add(self, source: Source) -> None:
        manifest = source.manifest
        listed = (segment for rendition in manifest.renditions for segment in rendition.segments)
        # A live playlist lists nothing but ads while a long break fills its window.
        has_content = source.live or not all(segment.ad or is_ad(segment.media.url) for segment in listed)
        stitched = has_content and not source.ad
        self.history.add(source, _video_name(source))
        for rendition in manifest.renditions:
            place = _rendition_place(rendition, source)
            if manifest.format == "hls-master" and place.kind != "other":
                self._variants.append(
                    (address(rendition.playlist or "").folder, replace(place, matched_by="master"))
                )
            segments = [*rendition.segments, *rendition.parts, *self._requested_of_series(rendition)]
            for header in dict.fromkeys(segment.header for segment in segments if segment.header):
                self._keep(header, Match(replace(place, kind="header"), file=source.file), source)
            for segment in segments:
                if address(canonical(segment.media).url).name in self._names:
                    ad = source.ad or segment.ad or is_ad(segment.media.url)
                    own = replace(
                        _segment_place(place, segment, rendition.end_s), ad=ad, stitched=ad and stitched
                    )
                    match = Match(own, segment.header, rendition.inline_header, source.file)
                    self._keep(segment.media, match, source, single_file=rendition.single_file)

    def _requested_of_series(self, rendition: Rendition) -> Iterable[ListedSegment]:
        series = rendition.series
        if series is None or series in self._series:
            return ()
        self._series.add(series)
        ending = address(series.url).name.rpartition("$")[2]
        return chain.from_iterable(series.candidates(url) for url in self._urls if ending in url)

    def _keep(self, resource: Resource, match: Match, source: Source, *, single_file: bool = False) -> None:
        resource = canonical(resource)
        listed, place = address(resource.url), match.place
        position = round(place.start_s, 1) if place.live and place.start_s is not None else place.number
        key = (listed, resource.range, place.stream, place.kind, position, place.offset_s)
        items = self._items[listed.name]
        first = items.setdefault(key, Item(listed, resource.range, match, single_file, source.time_s))
        # A live MPD's template covers segments whose ad break only a later version announces.
        if place.ad and source.manifest.format == "dash":
            items[key] = replace(first, match=match)


def _current(items: list[Item], time_s: float) -> list[Item]:
    """A live stream may use an address again. Keep the place that it had been given last at `time_s`."""
    kept: dict[object, Item] = {}
    for index, item in enumerate(items):
        place = item.match.place
        key = (item.address, item.range, place.stream, place.kind) if place.live else index
        if key not in kept or kept[key].listed_s < item.listed_s <= time_s + _CLOCK_SLACK_S:
            kept[key] = item
    return list(kept.values())


def check_unambiguous(matches: Iterable[Match]) -> None:
    """A saved playlist whose segments' names recur in several folders could be that of any of them."""
    prefixes: dict[tuple[Path, str], set[tuple[str, ...]]] = defaultdict(set)
    for match in matches:
        if match.file:
            prefixes[match.file, match.place.stream].add(match.prefix)
    for (file, _), found in prefixes.items():
        if len(found) > 1:
            raise HarError(
                f"the manifest {file} fits the requests in {len(found)} folders: "
                "save it under the file and folder names that its URL has"
            )


def _video_name(source: Source) -> str:
    return short_name("/".join(address(source.root).steps))


def _rendition_place(rendition: Rendition, source: Source) -> Place:
    kind = rendition.kind
    return Place(
        matched_by="manifest",
        kind="other" if kind == "text" or kind == "image" else kind,
        video=_video_name(source),
        stream=short_name(f"{rendition.name} {kind} {rendition.bandwidth_kbps}"),
        ad=source.ad,
        live=source.live,
        video_duration_s=source.manifest.duration_s,
        muxed=rendition.muxed,
        picture=ImportedTrack(
            codec_name(rendition.codecs, "video"), rendition.width, rendition.height, rendition.fps
        ),
        sound=ImportedTrack(codec_name(rendition.codecs, "audio")),
    )


def _segment_place(place: Place, segment: ListedSegment, end_s: float | None) -> Place:
    start_s = None if segment.start_s is None else segment.start_s + segment.offset_s
    duration_s = segment.duration_s
    if start_s is not None and end_s and duration_s and start_s < end_s:
        duration_s = min(duration_s, end_s - start_s)
    return replace(
        place,
        number=segment.number,
        offset_s=segment.offset_s,
        start_s=start_s,
        duration_s=duration_s,
    )
