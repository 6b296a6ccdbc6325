"""Indexes the segments that manifests list, so that each request can be looked up.

A `Place` describes what a request fetches: its video, rendition, times and tracks.
"""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from collector.har_import.errors import HarError
from collector.har_import.har.log import HarEntry
from collector.har_import.matching.byte_ranges import (
    IndexedSegment,
    SegmentMatch,
    match_by_range,
    may_overlap,
)
from collector.har_import.matching.manifest_loader import LoadedManifest
from collector.har_import.matching.outages import PlaylistHistory
from collector.har_import.sites import canonical_resource
from collector.media.manifests.model import ListedSegment, Rendition, Resource
from collector.media.manifests.urls import ComparableUrl, comparable_url, is_ad
from collector.media.manifests.values import codec_name
from storage.imported import ImportedTrack, Place

# Exporters round times, so a request can seem to start before the playlist that led to it has arrived.
_CLOCK_SLACK_S = 0.25


class SegmentIndex:
    """Holds the manifests' segments by file name. It keeps only names that one of the `entries` requested.

    Attributes:
        history: What the live playlists among the manifests listed over time. It is filled in the same
            pass, because the manifests are read one by one and not kept.
    """

    def __init__(self, entries: Sequence[HarEntry], manifests: Iterable[LoadedManifest]) -> None:
        self._requested_urls = {canonical_resource(Resource(entry.original_url)).url for entry in entries}
        self._requested_names = {comparable_url(url).name for url in self._requested_urls}
        # The inner key keeps a segment once, however many versions of a live playlist list it.
        self._segments_by_name: dict[str, dict[Hashable, IndexedSegment]] = defaultdict(dict)
        self._seen_templates: set[Hashable] = set()
        self._variant_folders: list[tuple[ComparableUrl, Place]] = []
        self.history = PlaylistHistory()
        for loaded in manifests:
            self._add_manifest(loaded)

    def find_segment(self, entry: HarEntry, time_s: float) -> SegmentMatch | None:
        """Returns the listed segment that a request made at `time_s` asked for, if just one fits."""
        resource = canonical_resource(Resource(entry.original_url, entry.byte_range))
        requested = comparable_url(resource.url)
        candidates = [
            segment
            for segment in self._segments_by_name[requested.name].values()
            if may_overlap(segment.byte_range, resource.range) and segment.address.covers(requested)
        ]
        if not candidates:
            return None
        # The longest path fits best, and among those the one that shares most of the query.
        fits = [
            (len(segment.address.path_parts), len(segment.address.query & requested.query))
            for segment in candidates
        ]
        best_fit = max(fits)
        best = [segment for segment, fit in zip(candidates, fits, strict=True) if fit == best_fit]
        match = match_by_range(_as_listed_at(best, time_s), resource.range, entry.file_size)
        if match is None:
            return None
        path_length, _ = best_fit
        return replace(match, unlisted_folders=requested.path_parts[:-path_length])

    def find_variant(self, entry: HarEntry) -> Place | None:
        """Returns the HLS variant whose playlist lies in the request's folder, if just one does.

        This needs only the master playlist.
        """
        request_folder = comparable_url(entry.original_url).folder
        fitting = [
            (len(folder.path_parts), place)
            for folder, place in self._variant_folders
            if folder.covers(request_folder)
        ]
        max_depth = max((depth for depth, _ in fitting), default=0)
        places = {place for depth, place in fitting if depth == max_depth}
        return places.pop() if len(places) == 1 else None

    def _add_manifest(self, loaded: LoadedManifest) -> None:
        self.history.add(loaded, _video_name(loaded))
        ads_are_stitched = _has_content(loaded)
        for rendition in loaded.manifest.renditions:
            place = _rendition_place(rendition, loaded)
            if loaded.manifest.format == "hls-master" and place.kind != "other":
                folder = comparable_url(rendition.playlist or "").folder
                self._variant_folders.append((folder, replace(place, matched_by="master")))
            segments = [*rendition.segments, *rendition.parts, *self._requested_from_template(rendition)]
            for init_segment in dict.fromkeys(segment.header for segment in segments if segment.header):
                match = SegmentMatch(replace(place, kind="header"), manifest_file=loaded.file)
                self._add_segment(init_segment, match, loaded)
            for segment in segments:
                if comparable_url(canonical_resource(segment.media).url).name not in self._requested_names:
                    continue
                ad = loaded.is_ad or _is_ad_segment(segment)
                segment_place = _segment_place(place, segment, rendition.end_s)
                match = SegmentMatch(
                    replace(segment_place, ad=ad, stitched=ad and ads_are_stitched),
                    init_segment=segment.header,
                    inline_init_data=rendition.inline_header,
                    manifest_file=loaded.file,
                )
                self._add_segment(segment.media, match, loaded, is_whole_file=rendition.single_file)

    def _requested_from_template(self, rendition: Rendition) -> list[ListedSegment]:
        """Returns the segments of a live DASH template (an endless series) that may have been requested."""
        template = rendition.series
        if template is None or template in self._seen_templates:
            return []
        self._seen_templates.add(template)
        fixed_ending = comparable_url(template.url).name.rpartition("$")[2]  # such as ".m4s"
        urls = [url for url in self._requested_urls if fixed_ending in url]
        return [segment for url in urls for segment in template.candidates(url)]

    def _add_segment(
        self, resource: Resource, match: SegmentMatch, loaded: LoadedManifest, *, is_whole_file: bool = False
    ) -> None:
        resource = canonical_resource(resource)
        listed_address = comparable_url(resource.url)
        place = match.place
        # A live stream that restarts may use its numbers again, but not its times.
        position = round(place.start_s, 1) if place.live and place.start_s is not None else place.number
        key = (listed_address, resource.range, place.stream, place.kind, position, place.offset_s)
        segments = self._segments_by_name[listed_address.name]
        if key not in segments:
            segments[key] = IndexedSegment(
                listed_address, resource.range, match, is_whole_file, loaded.time_s
            )
        elif place.ad and loaded.manifest.format == "dash":
            # A live MPD's template covers segments whose ad break only a later version announces.
            segments[key] = replace(segments[key], match=match)


def check_unambiguous(matches: Iterable[SegmentMatch]) -> None:
    """Raises a HarError if a playlist file fits requests in several folders, which makes it ambiguous."""
    folders_by_playlist: dict[tuple[Path, str], set[tuple[str, ...]]] = defaultdict(set)
    for match in matches:
        if match.manifest_file:
            folders_by_playlist[match.manifest_file, match.place.stream].add(match.unlisted_folders)
    for (file, _), folders in folders_by_playlist.items():
        if len(folders) > 1:
            raise HarError(
                f"the manifest {file} fits the requests in {len(folders)} folders: "
                "save it under the file and folder names that its URL has"
            )


def hashed_name(text: str) -> str:
    """Returns a short digest as a video's or stream's name. The text, from a URL, may hold secrets."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8] if text else ""


def _as_listed_at(segments: list[IndexedSegment], time_s: float) -> list[IndexedSegment]:
    """Where a live stream has reused an address, keeps only the segment last listed before `time_s`."""
    kept: dict[Hashable, IndexedSegment] = {}
    for index, segment in enumerate(segments):
        place = segment.match.place
        key = (segment.address, segment.byte_range, place.stream, place.kind) if place.live else index
        if key not in kept or kept[key].listed_s < segment.listed_s <= time_s + _CLOCK_SLACK_S:
            kept[key] = segment
    return list(kept.values())


def _has_content(loaded: LoadedManifest) -> bool:
    """Returns whether the manifest is a video's own, so that any ads in it are stitched into that video."""
    if loaded.is_ad:
        return False
    if loaded.is_live:  # a live playlist lists nothing but ads while a long break fills its window
        return True
    renditions = loaded.manifest.renditions
    return not all(_is_ad_segment(segment) for rendition in renditions for segment in rendition.segments)


def _is_ad_segment(segment: ListedSegment) -> bool:
    return segment.ad or is_ad(segment.media.url)


def _video_name(loaded: LoadedManifest) -> str:
    return hashed_name("/".join(comparable_url(loaded.root_url).path_parts))


def _rendition_place(rendition: Rendition, loaded: LoadedManifest) -> Place:
    """Returns what all segments of a rendition have in common."""
    kind = rendition.kind
    video_codec = codec_name(rendition.codecs, "video")
    return Place(
        matched_by="manifest",
        kind="other" if kind == "text" or kind == "image" else kind,
        video=_video_name(loaded),
        stream=hashed_name(f"{rendition.name} {kind} {rendition.bandwidth_kbps}"),
        ad=loaded.is_ad,
        live=loaded.is_live,
        video_duration_s=loaded.manifest.duration_s,
        muxed=rendition.muxed,
        picture=ImportedTrack(video_codec, rendition.width, rendition.height, rendition.fps),
        sound=ImportedTrack(codec_name(rendition.codecs, "audio")),
    )


def _segment_place(rendition_place: Place, segment: ListedSegment, period_end_s: float | None) -> Place:
    """Adds a segment's number and times to its rendition's place. The last one ends with its period."""
    start_s = None if segment.start_s is None else segment.start_s + segment.offset_s
    duration_s = segment.duration_s
    if start_s is not None and period_end_s and duration_s and start_s < period_end_s:
        duration_s = min(duration_s, period_end_s - start_s)
    return replace(
        rendition_place,
        number=segment.number,
        offset_s=segment.offset_s,
        start_s=start_s,
        duration_s=duration_s,
    )
