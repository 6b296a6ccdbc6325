"""Sorts a stretch of time by what the requests were doing: receiving, waiting in silence, or nothing."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from scoring.causes.evidence import Evidence, Request
from scoring.causes.pings import PathState, find_outages, path_state
from scoring.intervals import Interval, length_s, merged, overlap_s, without
from storage.recording import Ping

# A pause in the data is a silence if it lasts longer than this time and this many round trips.
_MIN_SILENCE_S = 0.3
_MIN_SILENCE_ROUND_TRIPS = 4
# On a path that loses this many pings, TCP's retransmissions explain pauses of up to this long.
_MIN_LOST_PINGS = 2
_MIN_LOSS_SHARE = 0.015
_MAX_RETRANSMISSION_S = 3.0
# What arrives this soon after an outage had been waiting in a queue, and does not show that TCP has resumed.
_QUEUE_DRAIN_S = 1.0


@dataclass(frozen=True)
class Traffic:
    """Describes the requests and the path during one stretch of time.

    Attributes:
        requests: Those that were open at some time in it.
        pings: All of the session's pings.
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
    pings: Sequence[Ping]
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

    @property
    def has_loss(self) -> bool:
        return _has_loss(self.path)


def traffic_in(stretch: Interval, evidence: Evidence, requests: Iterable[Request]) -> Traffic:
    """Returns what these requests, and the path, were doing in a stretch of time."""
    requests = [request for request in requests if request.overlap_s(stretch) > 0]
    all_outages = find_outages(evidence.pings, _arrival_times_s(evidence.requests))
    busy = merged(((request.start_s, request.end_s) for request in requests), stretch)
    replying = merged(
        ((request.first_byte_s, request.end_s) for request in requests if request.first_byte_s is not None),
        stretch,
    )
    path = path_state(evidence.pings, stretch, replying, all_outages)

    max_pause_s = _max_pause_s(path)
    silences = [
        pause
        for pause in _pauses(busy, requests)
        if pause[1] - pause[0] > max_pause_s or any(overlap_s(pause, outage) for outage in all_outages)
    ]
    outage_of = {silence: _outage_behind(silence, all_outages, requests) for silence in silences}
    flowing = without(busy, silences)
    return Traffic(
        stretch=stretch,
        requests=requests,
        pings=evidence.pings,
        path=path,
        outages=sorted({outage for outage in outage_of.values() if outage}),
        outage_s=length_s(silence for silence in silences if outage_of[silence]),
        silences=[silence for silence in silences if not outage_of[silence]],
        flowing=flowing,
        idle=without([stretch], busy),
        receiving_s=length_s(without(replying, silences)),
        size=sum(_bytes_in(request, stretch) for request in requests),
    )


def _outage_behind(
    silence: Interval, outages: Sequence[Interval], requests: Sequence[Request]
) -> Interval | None:
    """Returns the outage that a silence overlaps, or since which one of its requests has had no data."""
    for outage in outages:
        if overlap_s(silence, outage):
            return outage
        for request in requests:
            if not (request.overlap_s(silence) and request.overlap_s(outage) and outage[1] <= silence[0]):
                continue
            resumed_s = outage[1] + _QUEUE_DRAIN_S
            if not any(resumed_s <= time_s <= silence[0] for time_s in _arrival_times_s([request])):
                return outage
    return None


def _has_loss(path: PathState | None) -> bool:
    if path is None or path.is_overflowing:
        return False
    return path.lost >= _MIN_LOST_PINGS and path.loss_share >= _MIN_LOSS_SHARE


def _max_pause_s(path: PathState | None) -> float:
    """Returns the longest pause in the data that the path itself explains."""
    if path is None:
        return _MIN_SILENCE_S
    is_lossy = _has_loss(path) or path.is_overflowing
    rtt_ms = max(path.base_ms, path.usual_ms or 0, path.loaded_ms or 0)
    return max(
        _MAX_RETRANSMISSION_S if is_lossy else _MIN_SILENCE_S, _MIN_SILENCE_ROUND_TRIPS * rtt_ms / 1000
    )


def _arrival_times_s(requests: Iterable[Request]) -> list[float]:
    times_s = []
    for request in requests:
        times_s += [time_s for time_s, _ in request.arrivals]
        if request.first_byte_s is not None:
            times_s.append(request.first_byte_s)
    return sorted(times_s)


def _pauses(busy: Sequence[Interval], requests: Sequence[Request]) -> list[Interval]:
    """Cuts the busy time at each arrival. A body whose pieces are not known counts as arriving throughout."""
    unpieced = [
        (request.first_byte_s, request.end_s)
        for request in requests
        if request.first_byte_s is not None and request.size and not request.arrivals
    ]
    busy = without(busy, merged(unpieced))
    arrivals_s = _arrival_times_s(requests)
    pauses: list[Interval] = []
    for start_s, end_s in busy:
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
