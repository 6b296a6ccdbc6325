"""Indexes the addresses in a page's manifests, so that a request can be recognised by its URL."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import unquote

from collector.media.manifests.ladder import next_better_kbps
from collector.media.manifests.live import LiveTimeline
from collector.media.manifests.model import (
    EncryptionKey,
    ListedSegment,
    Manifest,
    Rendition,
    RenditionKind,
    SegmentSeries,
    SourceClock,
)
from collector.media.manifests.reader import read_manifest
from collector.media.manifests.urls import comparable_url
from collector.media.roles import Role
from collector.recorder.capture.segment_dates import DateHistory, segment_date


@dataclass(eq=False)
class Stream:
    """Represents a manifest together with the playlists that it refers to.

    Attributes:
        url: The address at which the manifest was requested, before any redirect.
        live: Whether it is live, or None while only an HLS master playlist has been read.
        ad: Whether it is an HLS interstitial, which holds nothing but an ad.
        variables: What an HLS master playlist defines for its playlists to import.
        timeline: What the earlier versions of its live playlists have listed.
    """

    url: str
    live: bool | None = None
    ad: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    timeline: LiveTimeline = field(default_factory=LiveTimeline)


@dataclass(frozen=True)
class ManifestEntry:
    """Says what a manifest lists at one address.

    Attributes:
        part: The kind of file. A "header" is an initialisation segment, and an "ad list" is a JSON list of
            interstitials.
        rendition: The name of the HLS variant or DASH representation that it belongs to.
        ad: Whether the manifest marks this segment as an ad.
        key: The key with which this segment is encrypted.
        number: This segment's sequence number.
        dates: When the source produced this segment, if it is of a live picture and the manifest tells.
        better_kbps: The stated bitrate of the next better rendition, or 0 if there is none, if that is known.
    """

    stream: Stream
    part: Literal["playlist", "ad list", "header", "segment", "key"]
    rendition: str = ""
    kind: RenditionKind | None = None
    ad: bool = False
    key: EncryptionKey | None = None
    number: int = 0
    dates: DateHistory | None = None
    better_kbps: float | None = None

    @property
    def is_in_ad(self) -> bool:
        return self.ad or self.stream.ad

    @property
    def is_text_or_image(self) -> bool:
        return self.kind in ("text", "image")

    def request_role(self, guess: Role) -> Role:
        """Returns the role of a request for this entry. `guess` only distinguishes DASH from HLS."""
        if self.part == "playlist":
            return "dash" if guess == "dash" else "hls"
        if self.part == "key":
            return "key"
        if self.part == "ad list" or self.is_text_or_image:
            return "other"
        return "media"


class ManifestIndex:
    """Maps each address in the manifests read so far to its entry.

    Attributes:
        has_ads: Whether any manifest has marked an ad.
    """

    def __init__(self) -> None:
        self.has_ads = False
        # By file name, and then by URL.
        self._entries: dict[str, dict[str, ManifestEntry]] = defaultdict(dict)
        # Live DASH gives a URL template in place of a list. These are keyed by the template and its start.
        self._series: dict[tuple[str, float], tuple[SegmentSeries, ManifestEntry, SourceClock | None]] = {}
        # By URL. They outlast the entries, which a later version of a manifest may replace.
        self._dates: dict[str, DateHistory] = defaultdict(DateHistory)

    def add(self, text: str, original_url: str, final_url: str, time_s: float) -> Manifest:
        """Reads a manifest, indexes what it lists, and returns it.

        It was requested from `original_url` at `time_s`, and came from `final_url` after any redirects.

        Raises:
            ManifestError: The text cannot be read as a manifest.
        """
        playlist = self.find(original_url)
        if playlist is None or playlist.part != "playlist":
            rendition_name = "/".join(comparable_url(original_url).path_parts)
            # A playlist that comes before any master playlist is all that the player has to choose from.
            better_kbps = None if self._entries else 0.0
            playlist = ManifestEntry(
                Stream(original_url), "playlist", rendition_name, better_kbps=better_kbps
            )
        stream = playlist.stream
        manifest = read_manifest(text, final_url, stream.variables)
        self._put(original_url, playlist)
        self._put(final_url, playlist)
        if manifest.format == "hls-master":
            stream.variables = manifest.variables
        elif not stream.live:  # A live stream stays live when its last playlist says that it has ended.
            stream.live = manifest.live
        for rendition in manifest.renditions:
            if manifest.format == "hls" and manifest.live:
                # The tag that began an ad break can leave a live playlist before the break is over.
                # The timeline remembers earlier versions of the playlist, and so still marks the ad.
                self._add_rendition(stream.timeline.add(playlist.rendition, rendition, time_s), playlist)
            elif manifest.format == "hls":
                self._add_rendition(rendition, playlist)
            else:
                better_kbps = next_better_kbps(rendition, manifest.renditions)
                parent = ManifestEntry(
                    stream, "playlist", rendition.name, rendition.kind, better_kbps=better_kbps
                )
                self._add_rendition(rendition, parent)
        if stream.live and playlist.kind in ("video", None):
            self._add_dates(manifest, time_s)
        self.add_ad_playlists(manifest.ad_playlists)
        for url in manifest.ad_lists:
            self._put(url, ManifestEntry(stream, "ad list"))
        return manifest

    def add_ad_playlists(self, urls: tuple[str, ...]) -> None:
        """Marks the playlists of HLS interstitials as ads."""
        for url in urls:
            self.has_ads = True
            if entry := self.find(url):
                entry.stream.ad = True
            else:
                self._put(url, ManifestEntry(Stream(url, ad=True), "playlist"))

    def find(self, url: str) -> ManifestEntry | None:
        """Returns what is listed at `url`, even if a player has added to the query or changed the host."""
        same_file_name = self._entries.get(_file_name(url), {})
        if url in same_file_name:
            return same_file_name[url]
        requested = comparable_url(url)
        for listed_url, entry in (*same_file_name.items(), *self._series_candidates(url)):
            listed = comparable_url(listed_url)
            if listed.path_parts == requested.path_parts and listed.query <= requested.query:
                return entry
        return None

    def _series_candidates(self, url: str) -> Iterator[tuple[str, ManifestEntry]]:
        """Yields the URL and the entry of each templated segment that a number in `url` could stand for."""
        # A series has no end, so an earlier DASH period would match too. The latest period is tried first.
        for series, entry, clock in reversed(self._series.values()):
            for segment in series.candidates(url):
                dates = None
                if clock and entry.kind == "video":
                    dates = DateHistory()
                    dates.add(None, segment_date(segment, clock), 0.0)
                yield segment.media.url, replace(entry, ad=segment.ad, dates=dates)

    def _add_dates(self, manifest: Manifest, time_s: float) -> None:
        """Notes the dates that a live manifest gives to the segments of its picture, which are indexed."""
        listed = [
            (segment, rendition.clock)
            for rendition in manifest.renditions
            if rendition.kind in ("video", None)
            for segment in (*rendition.segments, *rendition.parts)
        ]
        # A segment that is listed twice, as a filler may be, could have been requested for either date.
        uses = Counter(segment.media for segment, _ in listed)
        for segment, clock in listed:
            url = segment.media.url
            date = segment_date(segment, clock) if uses[segment.media] == 1 else None
            if date is None and url not in self._dates:
                continue
            self._dates[url].add(segment.media.range, date, time_s)
            entry = self._entries[_file_name(url)][url]
            if entry.dates is None:
                self._put(url, replace(entry, dates=self._dates[url]))

    def _add_rendition(self, rendition: Rendition, parent: ManifestEntry) -> None:
        """Indexes a rendition's addresses, which take their stream, rendition name and kind from `parent`."""
        if rendition.playlist:
            self._put(rendition.playlist, parent)
        segments: tuple[ListedSegment, ...] = (*rendition.segments, *rendition.parts)
        if series := rendition.series:
            self._series[series.url, series.start_s] = (
                series,
                replace(parent, part="segment"),
                rendition.clock,
            )
            self.has_ads |= bool(series.ad_breaks)
            segments += (series.segment(0),)  # One segment is enough to index the series' header.
        for header in {segment.header for segment in segments if segment.header}:
            self._put(header.url, replace(parent, part="header"))
        for key_url in {segment.key.url for segment in segments if segment.key}:
            self._put(key_url, replace(parent, part="key"))
        for segment in segments:
            self._add_segment(segment, parent)

    def _add_segment(self, segment: ListedSegment, parent: ManifestEntry) -> None:
        self.has_ads |= segment.ad
        url = segment.media.url
        earlier = self._entries[_file_name(url)].get(url)
        # A later version of a live playlist may have lost the tag that began an ad break, so an ad stays one.
        if earlier is None or earlier.part != "segment" or (segment.ad and not earlier.ad):
            entry = ManifestEntry(
                parent.stream,
                "segment",
                parent.rendition,
                parent.kind,
                ad=segment.ad,
                key=segment.key,
                number=segment.number,
                better_kbps=parent.better_kbps,
            )
            self._put(url, entry)

    def _put(self, url: str, entry: ManifestEntry) -> None:
        self._entries[_file_name(url)][url] = entry


def _file_name(url: str) -> str:
    # A manifest can list a hundred thousand addresses, so this avoids the cost of urlsplit.
    without_query = url.partition("?")[0].partition("#")[0]
    return unquote(without_query.rpartition("/")[2])
