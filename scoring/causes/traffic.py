"""Sorts a stretch of time by what the requests were doing: receiving, waiting in silence, or nothing."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from scoring.causes.evidence import Evidence, Request
from scoring.causes.pings import PathState
from scoring.intervals import Interval, contains, length_s, merged, overlap_s, overlapping, without

# A pause in the data is a silence if it lasts longer than this time and this many round trips.
_MIN_SILENCE_S = 0.3
_MIN_SILENCE_ROUND_TRIPS = 4
# On a path that loses packets, TCP's retransmissions explain pauses of up to this long.
_MAX_RETRANSMISSION_S = 3.0
# What arrives this soon after an outage had been waiting in a queue, and does not show that TCP has resumed.
_QUEUE_DRAIN_S = 1.0


@dataclass(frozen=True)
class Traffic:
    """Describes the requests and the path during one stretch of time.

    Attributes:
        requests: Those that were open at some time in it.
        evidence: That of the whole session.
        outages: The outages that held its requests up, whole.
        outage_s: The time of the silences that they explain. TCP takes a while to try again after one.
        silences: The other times in which a request was open and nothing arrived for unusually long.
        flowing: The other times in which a request was open.
        idle: The times in which none was.
        receiving_s: How much of the flowing time a reply was arriving, and not just awaited.
        size: The bytes that arrived.
    """

    stretch: Interval
    requests: Sequence[Request]
    evidence: Evidence
    path: PathState | None
    outages: Sequence[Interval]
    outage_s: float
    silences: Sequence[Interval]
    flowing: Sequence[Interval]
    idle: Sequence[Interval]
    receiving_s: float
    size: float

    @property
    def silent_s(self) -> float:
        return length_s(self.silences)

    @property
    def flowing_s(self) -> float:
        return length_s(self.flowing)

    @property
    def kbps(self) -> float:
        """Returns the throughput while data flowed, the round trips of the requests included."""
        return self.size * 8 / 1000 / self.flowing_s if self.flowing_s else 0.0


def traffic_in(
    stretch: Interval, evidence: Evidence, requests: Iterable[Request], awaited: Iterable[Request] = ()
) -> Traffic:
    """Returns what the requests, and the path, were doing in a stretch of time.

    `awaited` are those of them that the viewer certainly waited for. Unless the link was full, the time until
    their first byte is a silence even while other replies arrived.
    """
    requests = [request for request in requests if request.overlap_s(stretch) > 0]
    all_outages = evidence.ping_log.outages
    busy = merged(((request.start_s, request.end_s) for request in requests), stretch)
    replying = merged(
        ((request.first_byte_s, request.end_s) for request in requests if request.first_byte_s is not None),
        stretch,
    )
    path = evidence.ping_log.path_state(stretch, replying)

    pauses = _pauses(busy, requests)
    if path and not (path.is_queueing or path.is_overflowing):
        pauses += merged(
            ((request.start_s, request.first_byte_s or request.end_s) for request in awaited), stretch
        )
    max_pause_s = _max_pause_s(path)
    silences = _joined(
        pause for pause in pauses if pause[1] - pause[0] > max_pause_s or overlapping(all_outages, pause)
    )
    outage_of = {silence: _outage_behind(silence, all_outages, requests) for silence in silences}
    return Traffic(
        stretch=stretch,
        requests=requests,
        evidence=evidence,
        path=path,
        outages=sorted({outage for outage in outage_of.values() if outage}),
        outage_s=length_s(silence for silence in silences if outage_of[silence]),
        silences=[silence for silence in silences if not outage_of[silence]],
        flowing=without(busy, silences),
        idle=without([stretch], busy),
        receiving_s=length_s(without(replying, silences)),
        size=sum(_bytes_in(request, stretch) for request in requests),
    )


def _joined(pauses: Iterable[Interval]) -> list[Interval]:
    """Joins the pauses that overlap. Those that only touch stay apart, since data arrived between them."""
    joined: list[Interval] = []
    for start_s, end_s in sorted(pauses):
        if joined and start_s < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end_s))
        else:
            joined.append((start_s, end_s))
    return joined


def _outage_behind(
    silence: Interval, outages: Sequence[Interval], requests: Sequence[Request]
) -> Interval | None:
    """Returns the outage that a silence overlaps, or since which one of its requests has had no data."""
    if not outages:
        return None
    if met := overlapping(outages, silence):
        return met[0]
    for request in requests:
        if not request.overlap_s(silence):
            continue
        for outage in overlapping(outages, (request.start_s, silence[0])):
            if not request.had_data_in((outage[1] + _QUEUE_DRAIN_S, silence[0])):
                return outage
    return None


def _max_pause_s(path: PathState | None) -> float:
    """Returns the longest pause in the data that the path itself explains."""
    if path is None:
        return _MIN_SILENCE_S
    min_s = _MAX_RETRANSMISSION_S if path.has_loss or path.is_overflowing else _MIN_SILENCE_S
    rtt_ms = max(path.base_ms, path.usual_ms or 0, path.loaded_ms or 0)
    return max(min_s, _MIN_SILENCE_ROUND_TRIPS * rtt_ms / 1000)


def _pauses(busy: Sequence[Interval], requests: Sequence[Request]) -> list[Interval]:
    """Cuts the busy time at each arrival. A body whose pieces are not known counts as arriving throughout.

    A manifest that is reloaded while media is awaited does not end the wait for that media.
    """
    unpieced = [
        (request.first_byte_s, request.end_s)
        for request in requests
        if request.first_byte_s is not None and request.size and not request.arrivals
    ]
    awaiting_media = merged(
        (request.start_s, request.end_s) for request in requests if request.kind == "segment"
    )
    arrivals_s = sorted(
        time_s
        for request in requests
        for time_s in request.data_times_s
        if request.kind != "manifest" or not contains(awaiting_media, time_s)
    )
    pauses: list[Interval] = []
    for start_s, end_s in without(busy, merged(unpieced)):
        inside = arrivals_s[bisect_right(arrivals_s, start_s) : bisect_left(arrivals_s, end_s)]
        pauses += pairwise([start_s, *inside, end_s])
    return pauses


def _bytes_in(request: Request, stretch: Interval) -> float:
    if request.arrivals:
        return sum(size for time_s, size in request.arrivals if stretch[0] < time_s <= stretch[1])
    if request.first_byte_s is None:
        return 0
    if request.end_s <= request.first_byte_s:
        return request.size if stretch[0] < request.end_s <= stretch[1] else 0
    share = overlap_s((request.first_byte_s, request.end_s), stretch) / (request.end_s - request.first_byte_s)
    return share * request.size
