"""Works out which requests were the media of which video, whatever their names and types say.

A video is known here by its source, the address in its element: a `blob:` for Media Source Extensions (MSE),
or else a file or a playlist. A video element's own requests are matched by that address. A script's requests
are matched by their bytes. An "append" is one call that hands media bytes to MSE, and a response whose bytes
appear in an append to a source has "fed" that source.

Not every response is read. A match therefore counts for the request's whole group: the stream whose manifest
lists it, or else all addresses that differ from its own only in their numbers and their query.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from urllib.parse import urlsplit

from collector.media.downloads import normalize_url
from collector.media.hls import decrypt_segment
from collector.media.samples import MediaError
from collector.recorder.capture.manifest_index import ManifestEntry, Stream
from collector.recorder.capture.network_log import Exchange
from collector.recorder.capture.response_reader import ResponseReader
from collector.recorder.capture.segment_dates import DatedSegment
from collector.recorder.page_script.page_log import Fingerprint

# A player appends what it has downloaded within this time, and within this many appends.
_MAX_APPEND_DELAY_S = 30.0
_MAX_APPENDS_TRIED = 200
# A smaller response may answer a media request and yet hold no media, so it need not match an append.
_MIN_MEDIA_BYTES = 4000
_TS_OR_FLV_SIGNATURES = (b"\x47", b"FLV")
_MP4_HEADER_BOXES = (b"ftyp", b"moov")

_Entries = Mapping[Exchange, ManifestEntry | None]


class RequestMatcher:
    """Labels requests with their role and their videos, and learns about each source on the way.

    `fingerprints` is the page log's own list, which grows in order of time.

    Attributes:
        ts_or_flv_sources: The sources whose media came as MPEG-TS or FLV, which give no frame a duration.
        ad_appends: The time and the buffer of each append whose bytes a manifest marks as an ad.
        dated_segments: The segments that a live manifest dates, each with its appends.
    """

    def __init__(self, responses: ResponseReader, fingerprints: list[Fingerprint]) -> None:
        self._responses = responses
        self._fingerprints = fingerprints
        self._matched_appends: dict[Exchange, list[Fingerprint]] = {}
        self._streams_by_source: dict[str, set[Stream]] = defaultdict(set)
        self._requested_video_segments: list[ManifestEntry] = []
        self._ts_or_flv_groups: set[Hashable] = set()
        self.ts_or_flv_sources: set[str] = set()
        self.ad_appends: set[tuple[float, int]] = set()
        self.dated_segments: dict[Exchange, DatedSegment] = {}

    def update(self, exchanges: Sequence[Exchange], sources: Sequence[str | None]) -> None:
        """Sets each exchange's `known_role`, and its `videos` as indexes into `sources`.

        It can be called again when more has been logged. A response that has been matched is not read again.
        """
        entries = {exchange: self._responses.manifest_entry(exchange) for exchange in exchanges}
        fed_by_group = self._find_fed_sources(entries)
        sources_by_address = {
            normalize_url(source): source for source in sources if source and source.startswith("http")
        }
        indexes_by_source = defaultdict(list)
        for index, source in enumerate(sources):
            indexes_by_source[source].append(index)
        has_unread_native_playlist = any(
            exchange.is_by_element and exchange.role == "hls" and entry is None
            for exchange, entry in entries.items()
        )

        self._requested_video_segments = []
        for exchange, entry in entries.items():
            group = _group_of(exchange, entry)
            # If no body could be read, as after a crash, keep the role guessed from the URL and MIME type.
            if exchange.is_by_element:
                served = _sources_of_element_request(exchange, entry, sources_by_address)
                keep_guess = has_unread_native_playlist
            else:
                served = fed_by_group.get(group, set())
                keep_guess = not fed_by_group
            exchange.videos = sorted(index for source in served for index in indexes_by_source[source])
            if "mp2t" in exchange.mime_type.lower() or group in self._ts_or_flv_groups:
                self.ts_or_flv_sources |= served
            if exchange.role == "licence":
                continue
            if entry:
                self._label_listed(exchange, entry, served, was_sampled=entry.stream in fed_by_group)
            else:
                self._label_unlisted(exchange, served, keep_guess=keep_guess)

    def is_live(self, source: str) -> bool | None:
        """Returns whether the source's manifests say that it is live, or None where none is known."""
        verdicts = [stream.live for stream in self._streams_by_source[source] if stream.live is not None]
        return any(verdicts) if verdicts else None

    def rendition_changes(self, source: str) -> int | None:
        """Returns how often the source's player switched to another rendition, or None without a manifest."""
        streams = self._streams_by_source[source]
        renditions = [entry.rendition for entry in self._requested_video_segments if entry.stream in streams]
        if not renditions:
            return None
        return sum(earlier != later for earlier, later in pairwise(renditions))

    def _label_listed(
        self, exchange: Exchange, entry: ManifestEntry, served: set[str], *, was_sampled: bool
    ) -> None:
        """Labels a request that a manifest lists. `was_sampled` says that some of its stream was read."""
        if was_sampled and not served:  # The page has loaded another video's stream ahead of time.
            exchange.known_role = "other"
        else:
            exchange.known_role = entry.request_role(exchange.role)
        for source in served:
            self._streams_by_source[source].add(entry.stream)
        if entry.part == "segment" and entry.kind in ("video", None) and not entry.ad:
            self._requested_video_segments.append(entry)
            exchange.better_kbps = entry.better_kbps

    def _label_unlisted(self, exchange: Exchange, served: set[str], *, keep_guess: bool) -> None:
        if exchange.role in ("hls", "dash"):
            return
        if served and not self._was_read_but_not_appended(exchange):
            exchange.known_role = "media"
        elif not keep_guess:
            exchange.known_role, exchange.videos = "other", []

    def _was_read_but_not_appended(self, exchange: Exchange) -> bool:
        was_read = exchange in self._responses.body_files and exchange.size >= _MIN_MEDIA_BYTES
        return was_read and not self._matched_appends.get(exchange)

    def _find_fed_sources(self, entries: _Entries) -> dict[Hashable, set[str]]:
        """Returns the sources that each group of requests fed, or nothing if no bytes were recognised at all.

        A stream whose sampled segments were read but never appended maps to an empty set.
        """
        keys_by_url = self._read_keys(entries)
        fed_by_group: dict[Hashable, set[str]] = {}
        for exchange in self._responses.body_files:
            entry = entries.get(exchange)
            if entry and entry.part != "segment":
                continue
            try:
                appends = self._match_appends(exchange, entry, keys_by_url)
            except MediaError:  # The segment cannot be decrypted.
                continue
            if entry or appends:
                fed = fed_by_group.setdefault(_group_of(exchange, entry), set())
                fed.update(append.source for append in appends)
            if entry and entry.is_in_ad:
                self.ad_appends.update((append.time_s, append.buffer) for append in appends)
            if entry and entry.dates and (date := entry.dates.date_of(exchange)):
                self.dated_segments[exchange] = DatedSegment(date, appends)
        return fed_by_group if any(fed_by_group.values()) else {}

    def _read_keys(self, entries: _Entries) -> dict[str, bytes]:
        """Returns the AES-128 keys that the player has downloaded, by their URL."""
        files = self._responses.body_files
        return {
            exchange.original_url: files[exchange].read_bytes()
            for exchange, entry in entries.items()
            if entry and entry.part == "key" and exchange in files
        }

    def _match_appends(
        self, exchange: Exchange, entry: ManifestEntry | None, keys_by_url: Mapping[str, bytes]
    ) -> list[Fingerprint]:
        """Returns the appends whose bytes came from this response, and notes if it is MPEG-TS or FLV."""
        if appends := self._matched_appends.get(exchange):
            return appends
        body = self._responses.body_files[exchange].read_bytes()
        if entry and entry.key:
            iv = entry.number if entry.key.iv is None else entry.key.iv
            body = decrypt_segment(body, keys_by_url.get(entry.key.url, b""), iv)
        appends = [append for append in self._candidate_appends(exchange) if _came_from(append, body)]
        self._matched_appends[exchange] = appends
        if appends and body.startswith(_TS_OR_FLV_SIGNATURES):
            self._ts_or_flv_groups.add(_group_of(exchange, entry))
        return appends

    def _candidate_appends(self, exchange: Exchange) -> list[Fingerprint]:
        """Returns the appends that came at a time at which they could hold this response."""
        ended_s = exchange.ended_s or exchange.started_s
        first = bisect_left(self._fingerprints, exchange.started_s, key=lambda append: append.time_s)
        stop = bisect_right(
            self._fingerprints, ended_s + _MAX_APPEND_DELAY_S, key=lambda append: append.time_s
        )
        # The appends around the response's end are the likeliest, however long the request was open.
        nearest = sorted(self._fingerprints[first:stop], key=lambda append: abs(append.time_s - ended_s))
        return nearest[:_MAX_APPENDS_TRIED]


def _sources_of_element_request(
    exchange: Exchange, entry: ManifestEntry | None, sources_by_address: Mapping[str, str]
) -> set[str]:
    """Returns the source, if any, for which a video element asked: the file itself, or its HLS playlist."""
    url = entry.stream.url if entry else exchange.original_url
    source = sources_by_address.get(normalize_url(url))
    return {source} if source else set()


def _came_from(append: Fingerprint, body: bytes) -> bool:
    """Returns whether at least half of the append's marks (short samples of its bytes) are in `body`."""
    if not append.marks:  # An MP4 header has no marks, and is known by its size and its first box.
        return append.size == len(body) and body[4:8] in _MP4_HEADER_BOXES
    missing = 0
    for mark in append.marks:
        if mark not in body:
            missing += 1
            if missing > len(append.marks) / 2:
                return False
    return True


def _group_of(exchange: Exchange, entry: ManifestEntry | None) -> Hashable:
    """Returns what a request shares with others for the same media: its stream, or its address's shape."""
    if entry:
        return entry.stream
    if not exchange.is_by_script:
        return None
    parts = urlsplit(exchange.original_url)
    return parts.netloc, re.sub(r"\d+", "0", parts.path)
