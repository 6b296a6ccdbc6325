"""Defines the facts from which causes are found. All times are seconds since the page was opened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal

from scoring.causes.pings import PingLog
from scoring.intervals import Interval, overlap_s
from storage.recording import Ping
from storage.session import CacheStatus, PlaybackError, Rate, Session

RequestKind = Literal["page", "manifest", "segment", "key", "licence"]
# Why a request failed: the host could not be reached, the probe's own network broke, or the service refused
# the request or broke it off.
RequestFailure = Literal["unreachable", "probe", "service"]
FreezeReason = Literal[
    "no data",  # The buffer ran dry.
    "stopped",  # The player paused, reloaded, had an error or hid the picture.
    "jump",  # The player made a seek, or stepped over a hole in the stream.
    "probe",  # The probe's CPU did not keep up.
    "unexplained",
]

# A second's bytes are taken to have come in this many pieces.
_PIECES_PER_SECOND = 5
_FULLY_BUSY_S = 0.99


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """Describes one request that the video needed, and its reply.

    Attributes:
        name: The file's name.
        address: The IP address that answered.
        queued_s: How long it waited in the browser before it could begin.
        dns_s: How long the look-up of the host took, and `connect_s` the opening of a new connection.
        first_byte_s: When the reply began, or None if it never did.
        arrivals: The time and the size in bytes of each piece of the body. It is empty where only the
            body's `size` is known.
        failure: Why it failed, if it did. `error` then says how, as in "returned HTTP 404".
        retried_s: When a later request for the same file was answered properly.
        is_given_up: The player broke it off.
        is_streamed: The reply stated no length, as one does that is sent while it is being encoded.
        better_kbps: The bitrate that the manifest states for the next better rendition. It is 0 if there is
            none, and None if that is not known.
    """

    kind: RequestKind
    start_s: float
    end_s: float
    first_byte_s: float | None
    name: str = ""
    host: str | None = None
    address: str | None = None
    queued_s: float = 0.0
    dns_s: float = 0.0
    connect_s: float | None = None
    size: int = 0
    arrivals: tuple[tuple[float, int], ...] = ()
    failure: RequestFailure | None = None
    error: str | None = None
    retried_s: float | None = None
    is_given_up: bool = False
    is_streamed: bool = False
    cache_status: CacheStatus | None = None
    better_kbps: float | None = None

    @property
    def description(self) -> str:
        """Returns its name in a sentence, such as "segment 41.m4s from cdn.example"."""
        what = f"{self.kind} {self.name}" if self.name else f"the {self.kind}"
        if self.kind in self.name.lower():
            what = self.name
        return f"{what} from {self.host}" if self.host else what

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def data_times_s(self) -> list[float]:
        """Returns when the reply's headers and each known piece of its body arrived."""
        if self.first_byte_s is None:
            return []
        return [self.first_byte_s, *(time_s for time_s, _ in self.arrivals)]

    def had_data_in(self, interval: Interval) -> bool:
        return any(interval[0] <= time_s <= interval[1] for time_s in self.data_times_s)

    def overlap_s(self, interval: Interval) -> float:
        """Returns for how much of the interval the request was open."""
        return overlap_s((self.start_s, self.end_s), interval)


@dataclass(frozen=True)
class Freeze:
    """Describes the player's state when a stall began.

    Attributes:
        buffered_s: How much media it had left.
        last_fed_s: When its buffer had last grown, if that is known.
    """

    reason: FreezeReason = "no data"
    buffered_s: float = 0.0
    last_fed_s: float | None = None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Holds all that is known of why a session went as it did.

    Attributes:
        requests: The requests for the video, and those of its page that the start waited for.
        errors: The errors of the video element and of the player.
        freezes: One for each of the session's stalls.
        sources: For each of the session's segments, the request that brought it, if that is known.
        start: From when until when the viewer waited for the video to start.
        ending: From when until when a session that failed had waited in vain.
        side_failures: The page's other calls that failed. The video may or may not have needed them.
        starved: The times in which the page did not get to run, while all of the probe's cores were busy.
        was_left_empty: A JavaScript player had a video element, and never put any media into it.
        is_complete: Every request is known, so that a time without one shows what the player did.
    """

    requests: Sequence[Request]
    pings: Sequence[Ping]
    freezes: Sequence[Freeze]
    sources: Sequence[Request | None]
    start: Interval | None
    ending: Interval | None = None
    errors: Sequence[PlaybackError] = ()
    starved: Sequence[Interval] = ()
    side_failures: Sequence[Request] = ()
    was_left_empty: bool = False
    is_complete: bool = True

    @cached_property
    def video_requests(self) -> list[Request]:
        """Returns the requests without those of the page."""
        return [request for request in self.requests if request.kind != "page"]

    def is_at(self, host: str | None, address: str) -> bool:
        """Returns whether a host answered from an IP address, or is the only host of the media."""
        if any((request.host, request.address) == (host, address) for request in self.requests):
            return True
        return {request.host for request in self.requests if request.kind == "segment"} == {host}

    @cached_property
    def ping_log(self) -> PingLog:
        return PingLog(self.pings, [time_s for request in self.requests for time_s in request.data_times_s])


def evidence_from_rates(session: Session) -> Evidence:
    """Returns the evidence that a session holds without its recording: its pings and its per-second rates.

    Those show when media was being downloaded, and how fast. They show neither single requests nor errors.
    """
    start = None
    if session.first_frame_s is not None and session.startup_delay_s is not None:
        start = (session.first_frame_s - session.startup_delay_s, session.first_frame_s)
    ending = None
    if session.status == "failed" and session.rates:
        stall = session.stalls[-1] if session.stalls else None
        ending = (stall.time_s if stall else 0.0, session.rates[-1].time_s + 1.0)
    # The browser leaves its request for a single file open while it does not read, which is no wait.
    rates = [rate for rate in session.rates if rate.media_bytes or session.delivery != "progressive"]
    return Evidence(
        requests=list(_busy_stretches(rates, session.media_host)),
        pings=session.pings,
        freezes=[Freeze()] * len(session.stalls),
        sources=[None] * len(session.segments),
        start=start,
        ending=ending,
        is_complete=False,
    )


def _busy_stretches(rates: Sequence[Rate], host: str | None) -> Iterator[Request]:
    """Yields a request for each run of seconds that were busy throughout, and for each other busy second."""
    busy = [rate for rate in rates if rate.busy_s > 0]

    def run_key(numbered: tuple[int, Rate]) -> tuple[bool, int]:
        index, rate = numbered
        if rate.busy_s >= _FULLY_BUSY_S:
            return True, rate.time_s - index  # This is the same for seconds that follow each other.
        return False, index

    for _, numbered in groupby(enumerate(busy), run_key):
        run = [rate for _, rate in numbered]
        arrivals = [
            (rate.time_s + rate.busy_s * piece / _PIECES_PER_SECOND, rate.media_bytes // _PIECES_PER_SECOND)
            for rate in run
            for piece in range(1, _PIECES_PER_SECOND + 1)
            if rate.media_bytes
        ]
        yield Request(
            kind="segment",
            host=host,
            start_s=run[0].time_s,
            first_byte_s=run[0].time_s,
            end_s=run[-1].time_s + run[-1].busy_s,
            size=sum(rate.media_bytes for rate in run),
            arrivals=tuple(arrivals),
        )
