"""Every request of every frame and worker, as the Network domain reports it."""

from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from collector.media.roles import Role, role_of
from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.capture.clock import SessionClock

_ARRIVAL_BIN_S = 0.05


@dataclass(eq=False)
class Exchange:
    """One request and as much of its reply as came. A redirect begins another.

    `timestamp` is `started_s` on the browser's clock, which the reply's timing refers to.
    `redirected_from` is the address with which a chain of redirects began. `known_role` is set once the
    request's role is more than a guess, and `videos` then indexes the recording's videos that it was for.
    """

    request: Message
    type: str
    frame: str
    timestamp: float
    started_s: float
    response: Message | None = None
    responded_s: float | None = None
    ended_s: float | None = None
    error: str | None = None
    body_bytes: int = 0
    wire_bytes: int | None = None
    arrivals: list[tuple[float, int]] = field(default_factory=list)
    request_id: str = ""
    session: str = ""
    redirected_from: str | None = None
    known_role: Role | None = None
    videos: list[int] = field(default_factory=list)

    @property
    def asked_url(self) -> str:
        return self.redirected_from or self.url

    @property
    def size(self) -> int:
        """The reply's size. One that is read as a blob comes with no count of its body's bytes."""
        return self.body_bytes or self.wire_bytes or 0

    @property
    def url(self) -> str:
        return str(self.request["url"])

    @property
    def status(self) -> int:
        return int(self.response["status"]) if self.response else 0

    @property
    def mime_type(self) -> str:
        return str(self.response["mimeType"]) if self.response else ""

    @property
    def role(self) -> Role:
        return self.known_role or role_of(self.url, self.mime_type, self.type)

    def header(self, name: str) -> str:
        headers = self.response["headers"] if self.response else {}
        return next((str(value) for key, value in headers.items() if key.lower() == name), "")


class NetworkLog:
    def __init__(self, devtools: DevTools, clock: SessionClock) -> None:
        self._devtools = devtools
        self._clock = clock
        self.exchanges: list[Exchange] = []
        self.by_id: dict[str, Exchange] = {}
        self.page_events: dict[tuple[str, str], float] = {}
        self.total_bytes = 0
        self._redirected_media: dict[str, str] = {}
        self._media: list[tuple[Exchange, tuple[str, int]]] = []
        devtools.on("Network.requestWillBeSent", self._sent)
        devtools.on("Network.responseReceived", self._responded)
        devtools.on("Network.dataReceived", self._received)
        devtools.on("Network.loadingFinished", self._ended)
        devtools.on("Network.loadingFailed", self._ended)
        devtools.on(
            "Page.domContentEventFired", lambda event, tab: self._reached("onContentLoad", event, tab)
        )
        devtools.on("Page.loadEventFired", lambda event, tab: self._reached("onLoad", event, tab))

    def attach(self, session: str) -> None:
        self._devtools.send("Network.enable", session, maxPostDataSize=1)

    def document(self, frame: str) -> Exchange | None:
        """The latest request for the frame's page."""
        return next((e for e in reversed(self.exchanges) if e.type == "Document" and e.frame == frame), None)

    def media_peer(self, since_s: float) -> tuple[str, int] | None:
        """The address and port that have served the most media since then, or else at all."""
        served: Counter[tuple[bool, tuple[str, int]]] = Counter()
        for exchange, peer in self._media:
            if exchange.role == "media":
                served[exchange.started_s >= since_s, peer] += exchange.size
        best = max(served, key=lambda key: (key[0], served[key]), default=None)
        return best[1] if best else None

    def last_media_activity_s(self, now_s: float) -> float:
        """Returns when a request for media or a manifest was last made, awaited or answered."""
        moments_s = [0.0]
        for exchange in self.exchanges:
            if exchange.role != "other":
                moments_s.append(exchange.arrivals[-1][0] if exchange.arrivals else exchange.started_s)
                # The browser leaves its own request for a file open when it has read enough.
                if exchange.type != "Media" or not exchange.arrivals:
                    moments_s.append(exchange.ended_s or now_s)
        return max(moments_s)

    def fetching_video(self) -> bool:
        """Whether a manifest, media, or a script that may be the player is on its way."""
        return any(e.ended_s is None and (e.role != "other" or e.type == "Script") for e in self.exchanges)

    def _sent(self, event: Message, session: str) -> None:
        self._clock.align_browser(event["timestamp"], event["wallTime"])
        time_s = self._clock.from_browser(event["timestamp"])
        redirected_from = None
        if (redirect := event.get("redirectResponse")) and (before := self.by_id.get(event["requestId"])):
            before.response, before.responded_s, before.ended_s = redirect, time_s, time_s
            redirected_from = before.asked_url
        elif event.get("type") == "Media":
            # The browser asks for the rest of a redirected file at the address that it was sent to.
            redirected_from = self._redirected_media.get(event["request"]["url"])
        if redirected_from and event.get("type") == "Media":
            self._redirected_media[event["request"]["url"]] = redirected_from
        if event["request"]["url"].startswith(("http:", "https:")):
            exchange = Exchange(
                event["request"],
                event.get("type", "Other"),
                event.get("frameId", ""),
                event["timestamp"],
                time_s,
                request_id=event["requestId"],
                session=session,
                redirected_from=redirected_from,
            )
            self.exchanges.append(exchange)
            self.by_id[event["requestId"]] = exchange

    def _responded(self, event: Message, session: str) -> None:
        if exchange := self.by_id.get(event["requestId"]):
            exchange.response, exchange.type = event["response"], event["type"]
            exchange.session = session  # A worker's script is asked for in one session and read in another.
            exchange.responded_s = self._clock.from_browser(event["timestamp"])
            may_be_media = exchange.type in ("Media", "XHR", "Fetch", "Other")
            if may_be_media and exchange.status < 300 and (peer := _direct_peer(exchange)):
                self._media.append((exchange, peer))

    def _received(self, event: Message, session: str) -> None:
        if not (exchange := self.by_id.get(event["requestId"])) or not (size := event["dataLength"]):
            return
        exchange.body_bytes += size
        self.total_bytes += size
        time_s = self._clock.from_browser(event["timestamp"])
        if exchange.arrivals and exchange.arrivals[-1][0] // _ARRIVAL_BIN_S == time_s // _ARRIVAL_BIN_S:
            size += exchange.arrivals.pop()[1]
        exchange.arrivals.append((time_s, size))

    def _ended(self, event: Message, session: str) -> None:
        if exchange := self.by_id.get(event["requestId"]):
            exchange.ended_s = self._clock.from_browser(event["timestamp"])
            exchange.error = event.get("errorText")
            exchange.wire_bytes = int(event["encodedDataLength"]) if "encodedDataLength" in event else None
            # A body that is read as a blob comes with no events of its own.
            self.total_bytes += max((exchange.wire_bytes or 0) - exchange.body_bytes, 0)

    def _reached(self, milestone: str, event: Message, session: str) -> None:
        if self.exchanges:
            self.page_events.setdefault((session, milestone), self._clock.from_browser(event["timestamp"]))


def _direct_peer(exchange: Exchange) -> tuple[str, int] | None:
    """None behind a proxy, which shows as another port than the URL's: its delay is not the host's."""
    assert exchange.response is not None
    url = urlsplit(exchange.url)
    address, port = exchange.response.get("remoteIPAddress"), exchange.response.get("remotePort")
    if address and port == (url.port or {"http": 80, "https": 443}[url.scheme]):
        return address.strip("[]"), port
    return None
