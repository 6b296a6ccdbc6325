"""Ties each download to the videos that it was for: by the bytes that were appended, or by a manifest."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise
from urllib.parse import urlsplit

from collector.media.downloads import address
from collector.media.hls import decrypt_segment
from collector.media.samples import MediaError
from collector.recorder.capture.listings import Listing, Stream
from collector.recorder.capture.network_log import Exchange
from collector.recorder.capture.replies import SCRIPT_REQUESTS, Replies, role_of_listing
from collector.recorder.page_script.page_log import Fingerprint

# A player appends what it has downloaded within this time, and within so many appends.
_APPEND_WITHIN_S = 30.0
_MAX_APPENDS_TRIED = 200
# A reply this small holds no media to speak of, though it may answer a request for some.
_MIN_MEDIA_REPLY_BYTES = 4000
# MPEG-TS and FLV, whose frames have times but no durations.
_UNTIMED_STARTS = (b"\x47", b"FLV")
_MP4_HEADER_STARTS = (b"ftyp", b"moov")


class Ownership:
    """Works out which requests were the media of which source, and which appends were ads.

    A source is a video element's address: a `blob:` for Media Source Extensions, else a file or a playlist.
    `untimed_sources` are those whose media came as MPEG-TS or FLV.
    """

    def __init__(self, replies: Replies, fingerprints: list[Fingerprint]) -> None:
        self._replies = replies
        self._fingerprints = fingerprints
        self._matches: dict[Exchange, list[Fingerprint]] = {}
        self._streams: dict[str, set[Stream]] = defaultdict(set)
        self._video_segments: list[Listing] = []
        self._untimed_groups: set[Hashable] = set()
        self.untimed_sources: set[str] = set()
        self.ad_appends: set[tuple[float, int]] = set()

    def update(self, exchanges: Sequence[Exchange], sources: Sequence[str | None]) -> None:
        """Sets each exchange's `known_role` and `videos`, which indexes `sources`."""
        listings = {exchange: self._replies.listings.find(exchange.asked_url) for exchange in exchanges}
        fed = self._fed_sources(listings)
        by_element = {address(source): source for source in sources if source and source.startswith("http")}
        indexes = defaultdict(list)
        for index, source in enumerate(sources):
            indexes[source].append(index)
        # Where nothing could be read, as in a page that crashed, names and types are all that is known.
        unread_mse = not fed
        unread_hls = any(e.type == "Media" and e.role == "hls" and not listings[e] for e in exchanges)
        self._video_segments = []
        for exchange, listing in listings.items():
            owners = set(fed.get(_group(exchange, listing), ()))
            if exchange.type == "Media":
                asked = listing.stream.url if listing else exchange.asked_url
                owners = {by_element[address(asked)]} if address(asked) in by_element else set()
            exchange.videos = sorted(index for source in owners for index in indexes[source])
            is_transport_stream = "mp2t" in exchange.mime_type.lower()
            if is_transport_stream or _group(exchange, listing) in self._untimed_groups:
                self.untimed_sources |= owners
            if listing:
                self._note_listed(exchange, listing, owners, unplayed=bool(fed) and listing.stream in fed)
            elif exchange.role in ("hls", "dash"):
                continue
            elif owners and not self._is_foreign(exchange):
                exchange.known_role = "media"
            elif not (unread_hls if exchange.type == "Media" else unread_mse):
                exchange.known_role, exchange.videos = "other", []

    def is_live(self, source: str) -> bool | None:
        """Returns what the source's manifests say, or None where none is known."""
        verdicts = [stream.live for stream in self._streams[source] if stream.live is not None]
        return any(verdicts) if verdicts else None

    def rendition_changes(self, source: str) -> int | None:
        """Returns how often the source's player went on with another rendition, where a manifest tells."""
        names = [each.rendition for each in self._video_segments if each.stream in self._streams[source]]
        return sum(one != two for one, two in pairwise(names)) if names else None

    def _note_listed(self, exchange: Exchange, listing: Listing, owners: set[str], *, unplayed: bool) -> None:
        exchange.known_role = role_of_listing(listing, exchange)
        if unplayed and not owners:  # The page has loaded another video's stream ahead of time.
            exchange.known_role = "other"
        for source in owners:
            self._streams[source].add(listing.stream)
        if listing.part == "segment" and listing.kind in ("video", None) and not listing.ad:
            self._video_segments.append(listing)

    def _is_foreign(self, exchange: Exchange) -> bool:
        """Whether a reply was read and none of it was appended, though its address looks like the media's."""
        was_read = exchange in self._replies.files and exchange.size >= _MIN_MEDIA_REPLY_BYTES
        return was_read and not self._matches.get(exchange)

    def _fed_sources(self, listings: dict[Exchange, Listing | None]) -> dict[Hashable, set[str]]:
        """Returns the sources that each group of requests fed. It is empty where no bytes were recognised.

        A stream whose samples were read and never appended is there too, with no source.
        """
        keys = {
            exchange.asked_url: self._replies.files[exchange].read_bytes()
            for exchange, listing in listings.items()
            if listing and listing.part == "key" and exchange in self._replies.files
        }
        fed: dict[Hashable, set[str]] = {}
        for exchange in self._replies.files:
            listing = listings.get(exchange)
            if listing and listing.part != "segment":
                continue
            is_ad = bool(listing and (listing.ad or listing.stream.ad))
            if not self._matches.get(exchange):
                try:
                    body = self._body(exchange, listing, keys)
                except MediaError:
                    continue
                self._matches[exchange] = self._appends_of(exchange, body)
                if self._matches[exchange] and body.startswith(_UNTIMED_STARTS):
                    self._untimed_groups.add(_group(exchange, listing))
            if listing or self._matches[exchange]:
                sources = fed.setdefault(_group(exchange, listing), set())
                sources.update(each.source for each in self._matches[exchange])
            if is_ad:
                self.ad_appends.update((each.time_s, each.buffer) for each in self._matches[exchange])
        return fed if any(fed.values()) else {}

    def _body(self, exchange: Exchange, listing: Listing | None, keys: dict[str, bytes]) -> bytes:
        body = self._replies.files[exchange].read_bytes()
        if listing is None or listing.key is None:
            return body
        iv = listing.number if listing.key.iv is None else listing.key.iv
        return decrypt_segment(body, keys.get(listing.key.url, b""), iv)

    def _appends_of(self, exchange: Exchange, body: bytes) -> list[Fingerprint]:
        """Returns the appends whose bytes came from `body`."""
        ended_s = exchange.ended_s or exchange.started_s
        until_s = ended_s + _APPEND_WITHIN_S
        first = bisect_left(self._fingerprints, exchange.started_s, key=lambda each: each.time_s)
        stop = bisect_right(self._fingerprints, until_s, key=lambda each: each.time_s)
        # The appends around the reply's end are the likeliest, however long the request was open.
        nearest = sorted(self._fingerprints[first:stop], key=lambda each: abs(each.time_s - ended_s))
        return [each for each in nearest[:_MAX_APPENDS_TRIED] if _came_from(each, body)]


def _came_from(append: Fingerprint, body: bytes) -> bool:
    """Whether half of the append's marks are in `body`. A header has no marks, and is known by its size."""
    if not append.marks:
        return append.size == len(body) and body[4:8] in _MP4_HEADER_STARTS
    missing = 0
    for mark in append.marks:
        missing += mark not in body
        if missing > len(append.marks) / 2:
            return False
    return True


def _group(exchange: Exchange, listing: Listing | None) -> Hashable:
    """Returns what a request shares with others for the same media: its stream, or its address's shape."""
    if listing:
        return listing.stream
    if exchange.type not in SCRIPT_REQUESTS:
        return None
    parts = urlsplit(exchange.asked_url)
    return parts.netloc, re.sub(r"\d+", "0", parts.path)
