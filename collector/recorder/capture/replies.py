"""Reads the replies that a page's scripts got, to learn what they are whatever their names and types say.

Manifests are read as they come. Of the segments that they list, only ads and a few samples are read.
The bytes are taken from the browser, so nothing is requested twice, and stay in the session's folder.
"""

import base64
import contextlib
import time
from collections import Counter
from pathlib import Path

from collector.media.manifests.hls import read_asset_list
from collector.media.manifests.model import ManifestError
from collector.media.manifests.reader import MAX_BYTES, decode, is_manifest
from collector.media.roles import Role
from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.capture.bodies import body_of
from collector.recorder.capture.listings import Listing, Listings, Stream
from collector.recorder.capture.network_log import Exchange, NetworkLog

SCRIPT_REQUESTS = ("XHR", "Fetch", "Other")
MAX_REPLY_BYTES = 32_000_000
# So many segments of a stream are read for each source that a video element is given.
_SAMPLES = 3
_MANIFEST_HEAD_BYTES = 4000
# A long live manifest is read again only after this many times the time that reading it took.
_MANIFEST_REST = 50
_ANSWER_TIMEOUT_S = 5.0


class Replies:
    """`files` holds the bodies that were read, apart from manifests."""

    def __init__(self, devtools: DevTools, network: NetworkLog, folder: Path) -> None:
        self._devtools = devtools
        self._network = network
        self._folder = folder
        self._unread: list[Exchange] = []
        self._samples: Counter[tuple[Stream, int]] = Counter()
        self._resting_until: dict[str, float] = {}
        self._awaited = 0
        self.listings = Listings()
        self.files: dict[Exchange, Path] = {}
        devtools.on("Network.requestWillBeSent", self._sent)
        devtools.on("Network.loadingFinished", self._finished)

    def read_finished(self, source_count: int) -> None:
        """Asks for the replies that have come. Call it once the video plays, so as not to slow its start."""
        unread, self._unread = self._unread, []
        # A reply that no manifest lists may itself be a manifest, so those go first and the rest wait.
        unlisted = [exchange for exchange in unread if self.listings.find(exchange.asked_url) is None]
        if small := [exchange for exchange in unlisted if exchange.size < _MANIFEST_HEAD_BYTES]:
            self._unread = [exchange for exchange in unread if exchange not in small]
            unread = small
        for exchange in unread:
            listing = self.listings.find(exchange.asked_url)
            if listing is None or self._is_worth_reading(listing, source_count):
                self._ask(exchange)

    def read_all(self, source_count: int, *, unfinished: bool) -> None:
        """Waits for all replies. With `unfinished`, also for what has come of those that are still open."""
        while self._unread:
            self.read_finished(source_count)
            self._await_answers()
        for exchange in self._network.exchanges if unfinished else ():
            is_open = exchange.ended_s is None and exchange.type in SCRIPT_REQUESTS and exchange.body_bytes
            if is_open and self.listings.find(exchange.asked_url) is None:
                self._ask(exchange)
        self._await_answers()

    def _await_answers(self) -> None:
        if not self._devtools.pump_until(lambda: self._awaited <= 0, _ANSWER_TIMEOUT_S):
            self._unread, self._awaited = [], 0  # The page hangs.

    def _is_worth_reading(self, listing: Listing, source_count: int) -> bool:
        if listing.part == "header" or listing.kind in ("text", "image"):
            return False
        if listing.part != "segment" or listing.ad or listing.stream.ad:
            return True
        self._samples[listing.stream, source_count] += 1
        return self._samples[listing.stream, source_count] <= _SAMPLES

    def _sent(self, event: Message, session: str) -> None:
        exchange = self._network.by_id.get(event["requestId"])
        if exchange and (listing := self.listings.find(exchange.asked_url)):
            exchange.known_role = role_of_listing(listing, exchange)

    def _finished(self, event: Message, session: str) -> None:
        exchange = self._network.by_id.get(event["requestId"])
        if not exchange or not 200 <= exchange.status < 300 or not 0 < exchange.size <= MAX_REPLY_BYTES:
            return
        listing = self.listings.find(exchange.asked_url)
        if exchange.role in ("hls", "dash") or (listing and listing.part in ("playlist", "ad list")):
            if time.monotonic() >= self._resting_until.get(exchange.url.partition("?")[0], 0):
                self._ask(exchange)
        elif exchange.type in SCRIPT_REQUESTS:
            self._unread.append(exchange)

    def _ask(self, exchange: Exchange) -> None:
        def answered(result: Message | None) -> None:
            self._awaited -= 1
            if result and "bufferedData" in result:
                self._keep(exchange, base64.b64decode(result["bufferedData"]))
            elif result:
                self._keep(exchange, body_of(result))

        self._awaited += 1
        method = "streamResourceContent" if exchange.ended_s is None else "getResponseBody"
        self._devtools.send(f"Network.{method}", exchange.session, answered, requestId=exchange.request_id)

    def _keep(self, exchange: Exchange, body: bytes) -> None:
        listing = self.listings.find(exchange.asked_url)
        with contextlib.suppress(ManifestError):  # The player's own verdict on a bad manifest is recorded.
            if listing and listing.part == "ad list":
                self.listings.add_ads(read_asset_list(decode(body), exchange.url))
            elif len(body) <= MAX_BYTES and is_manifest(decode(body[:_MANIFEST_HEAD_BYTES])):
                self._add_manifest(exchange, decode(body))
            elif body:
                self.files[exchange] = self._folder / f"reply-{len(self.files)}"
                self.files[exchange].write_bytes(body)

    def _add_manifest(self, exchange: Exchange, text: str) -> None:
        began = time.process_time()
        manifest = self.listings.add(text, exchange.asked_url, exchange.url, exchange.started_s)
        exchange.known_role = "hls" if manifest.format.startswith("hls") else "dash"
        if manifest.live:
            rest_s = _MANIFEST_REST * (time.process_time() - began)
            self._resting_until[exchange.url.partition("?")[0]] = time.monotonic() + rest_s


def role_of_listing(listing: Listing, exchange: Exchange) -> Role:
    """Returns the role of a request that a manifest lists."""
    if listing.part == "playlist":
        return "dash" if exchange.role == "dash" else "hls"
    if listing.part == "key":
        return "key"
    if listing.part == "ad list" or listing.kind in ("text", "image"):
        return "other"
    return "media"
