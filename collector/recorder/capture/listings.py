"""What the manifests that a page has loaded say of each address."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import unquote

from collector.media.manifests.addresses import address
from collector.media.manifests.live import LiveTimeline
from collector.media.manifests.model import Key, Kind, ListedSegment, Manifest, Rendition, Series
from collector.media.manifests.reader import read_manifest


@dataclass(eq=False)
class Stream:
    """A manifest together with the playlists that it leads to. `url` is the address that was asked for."""

    url: str
    live: bool | None = None
    ad: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    timeline: LiveTimeline = field(default_factory=LiveTimeline)


@dataclass(frozen=True)
class Listing:
    """One address in a manifest. `rendition` names the variant or representation that it belongs to."""

    stream: Stream
    part: Literal["playlist", "ad list", "header", "segment", "key"]
    rendition: str = ""
    kind: Kind | None = None
    ad: bool = False
    key: Key | None = None
    number: int = 0


class Listings:
    """An index of the addresses in all manifests so far. `marks_ads` says whether any is an ad's."""

    def __init__(self) -> None:
        self.marks_ads = False
        self._by_name: dict[str, dict[str, Listing]] = defaultdict(dict)
        self._series: dict[tuple[str, float], tuple[Series, Listing]] = {}

    def add(self, text: str, asked_url: str, url: str, time_s: float) -> Manifest:
        """Reads a manifest that was asked for at `asked_url` and came from `url` at `time_s`.

        Raises:
            ManifestError: The text cannot be read as a manifest.
        """
        own = self.find(asked_url)
        if own is None or own.part != "playlist":
            own = Listing(Stream(asked_url), "playlist", "/".join(address(asked_url).steps))
        stream = own.stream
        manifest = read_manifest(text, url, stream.variables)
        self._keep(asked_url, own)
        self._keep(url, own)
        if manifest.format == "hls-master":
            stream.variables = manifest.variables
        elif not stream.live:  # A live stream stays live when its last playlist says that it has ended.
            stream.live = manifest.live
        for rendition in manifest.renditions:
            if manifest.format == "hls" and manifest.live:
                # The tag that began an ad break can have left the playlist before the break is over.
                self._add_rendition(stream.timeline.add(own.rendition, rendition, time_s), own)
            elif manifest.format == "hls":
                self._add_rendition(rendition, own)
            else:
                self._add_rendition(rendition, Listing(stream, "playlist", rendition.name, rendition.kind))
        self.add_ads(manifest.ad_playlists)
        for ad_list in manifest.ad_lists:
            self._keep(ad_list, Listing(stream, "ad list"))
        return manifest

    def add_ads(self, playlists: tuple[str, ...]) -> None:
        """Notes the playlists of interstitials, which hold nothing but an ad."""
        for url in playlists:
            self.marks_ads = True
            if known := self.find(url):
                known.stream.ad = True
            else:
                self._keep(url, Listing(Stream(url, ad=True), "playlist"))

    def find(self, url: str) -> Listing | None:
        """Returns what is listed at `url`. A player may add to the query, or turn to another host."""
        listed = self._by_name.get(_file_name(url), {})
        if url in listed:
            return listed[url]
        asked = address(url)
        for own_url, listing in (*listed.items(), *self._in_series(url)):
            own = address(own_url)
            if own.steps == asked.steps and own.query <= asked.query:
                return listing
        return None

    def _in_series(self, url: str) -> Iterator[tuple[str, Listing]]:
        # The latest period comes first, since an earlier one's series has no end either.
        for series, listing in reversed(self._series.values()):
            for segment in series.candidates(url):
                yield segment.media.url, replace(listing, ad=segment.ad)

    def _add_rendition(self, rendition: Rendition, owner: Listing) -> None:
        if rendition.playlist:
            self._keep(rendition.playlist, owner)
        segments: tuple[ListedSegment, ...] = (*rendition.segments, *rendition.parts)
        if series := rendition.series:
            self._series[series.url, series.start_s] = (series, replace(owner, part="segment"))
            self.marks_ads |= bool(series.ad_breaks)
            segments += (series.segment(0),)
        for header in {segment.header for segment in segments if segment.header}:
            self._keep(header.url, replace(owner, part="header"))
        for key in {segment.key.url for segment in segments if segment.key}:
            self._keep(key, replace(owner, part="key"))
        for segment in segments:
            self.marks_ads |= segment.ad
            listing = Listing(
                owner.stream, "segment", owner.rendition, owner.kind, segment.ad, segment.key, segment.number
            )
            known = self._by_name[_file_name(segment.media.url)].get(segment.media.url)
            # A later version of a live playlist may have lost the tag that began an ad break.
            if known is None or known.part != "segment" or (segment.ad and not known.ad):
                self._keep(segment.media.url, listing)

    def _keep(self, url: str, listing: Listing) -> None:
        self._by_name[_file_name(url)][url] = listing


def _file_name(url: str) -> str:
    """The last step of the path. A manifest can list a hundred thousand addresses, so this is kept cheap."""
    return unquote(url.partition("?")[0].partition("#")[0].rpartition("/")[2])
