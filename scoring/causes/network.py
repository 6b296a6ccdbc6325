"""Names what held the requests up: an outage, a silent server, or a path on which data flowed too slowly."""

from collections import Counter
from math import inf, sqrt
from statistics import fmean, pstdev

from scoring.causes.cause import Cause
from scoring.causes.evidence import Request
from scoring.causes.pings import MATHIS_KILOBITS, MIN_OUTAGE_S, PathState
from scoring.causes.traffic import Traffic
from scoring.intervals import Interval, contains, length_s, merged, overlap_s, without

_LONG_RTT_MS = 100.0
# Pings show a low loss only roughly, so it explains any throughput from this share of TCP's limit up.
_NEAR_TCP_LIMIT = 1 / 3
# Two replies that together arrive this many times as fast as one alone are not limited by the link.
_MIN_PARALLEL_GAIN = 1.6
_MIN_COMPARED_S = 0.5
_SAME_TIME_S = 0.001
# Replies can be paced by their sender only if their rates vary by less than this share.
_MAX_PACED_VARIATION = 0.2
# A reply with fewer pieces than this has no rate to speak of.
_MIN_PIECES = 4
_PACKET_BYTES = 1500
# A smaller rise of the round trip is lost in the noise.
_MIN_VISIBLE_MS = 10.0


def outage_cause(traffic: Traffic) -> Cause:
    """Returns the cause of traffic that met an outage."""
    from_s, until_s = max(traffic.outages, key=lambda outage: overlap_s(outage, traffic.stretch))
    host = awaited_request(traffic, (from_s, until_s)).host
    evidence = f"nothing came from {host} for {until_s - from_s:.1f} s, not even the reply to a ping"
    return Cause("outage", evidence, host)


def silence_cause(traffic: Traffic) -> Cause:
    """Returns the cause of the longest silence that no outage explains."""
    silence = max(traffic.silences, key=lambda each: each[1] - each[0])
    silent_s = silence[1] - silence[0]
    request = awaited_request(traffic, silence)
    if request.dns_s > silent_s / 2:
        return Cause("delay", f"the DNS look-up of {request.host} took {request.dns_s:.1f} s", request.host)
    had_begun = request.first_byte_s is not None and request.first_byte_s <= silence[0]
    if request.queued_s > silent_s / 2 and not had_begun:
        queued = f"{request.description} waited {request.queued_s:.1f} s in the browser for a connection"
        return Cause("unknown", queued, request.host)

    what = _describe_silence(request, silence, had_begun=had_begun)
    late_count = len({awaited_request(traffic, each) for each in traffic.silences})
    if late_count > 1:
        what += f", as one of {late_count} late replies"
    if proof := _proof_of_working_path(request, silence, traffic):
        return Cause("server", f"{what}, {proof}", request.host)
    if had_begun and silent_s >= MIN_OUTAGE_S:
        return Cause(
            "outage", f"{what}, and no ping shows whether the path or the server was down", request.host
        )
    if had_begun:
        return Cause("unknown", f"{what}, and no ping shows why", request.host)
    if late_count > 1 and request.first_byte_s is not None:
        return Cause("server", what, request.host)
    return Cause("no_answer", f"{what}; the path or the server may be at fault", request.host)


def slow_path_cause(traffic: Traffic, rates: str) -> Cause | None:
    """Returns the queue, loss, delay or sender that held the throughput down, or None if none shows.

    `rates` says how slowly the data came, and begins the evidence.
    """
    path, host = traffic.path, main_host(traffic)
    if path is None:
        return None
    if path.is_overflowing:
        return Cause("throughput", f"{rates}; the link was so full that pings stopped getting through", host)
    # Jitter can look like a short queue, which would not explain the loss of pings.
    if path.loaded_ms is not None and (path.is_full or (path.is_queueing and not path.has_loss)):
        rise = f"pings rose from {path.base_ms:.0f} to {_milliseconds(path.loaded_ms)}"
        return Cause("throughput", f"{rates}; {rise} as the link's queue filled", host)
    is_paced = _is_paced_by_sender(traffic, path)
    is_long = path.base_ms >= _LONG_RTT_MS
    # A single lost ping is weak evidence, and counts only where nothing else explains the throughput.
    if path.has_loss or (not (is_paced or is_long) and _is_near_tcp_limit(traffic.kbps, path)):
        lost = f"{path.lost} of {path.sent} pings ({path.loss_share:.1%}) were lost"
        return Cause("loss", f"{rates}; {lost} though the link was not full", host)
    if is_long:
        return Cause("delay", f"{rates}; every round trip took {_milliseconds(path.base_ms)}", host)
    if is_paced and path.usual_ms is not None:
        pace = f"each reply kept one slow pace while pings stayed at {_milliseconds(path.usual_ms)}"
        return Cause("server", f"{rates}; {pace}, so the server or a throttle sets it", host)
    return None


def awaited_request(traffic: Traffic, interval: Interval) -> Request:
    """Returns the request that got nothing for most of an interval, and of equals the one that ended last."""
    inside = (interval[0] + _SAME_TIME_S, interval[1] - _SAME_TIME_S)
    return max(
        (request for request in traffic.requests if request.overlap_s(interval)),
        key=lambda request: (
            not request.had_data_in(inside),
            round(request.overlap_s(interval), 1),
            request.end_s,
        ),
        default=traffic.requests[0],
    )


def main_host(traffic: Traffic) -> str | None:
    """Returns the host whose requests for media, or else for anything, were open for longest."""
    open_ms: Counter[str | None] = Counter()
    segments = [request for request in traffic.requests if request.kind == "segment"]
    for request in segments or traffic.requests:
        open_ms[request.host] += round(1000 * request.overlap_s(traffic.stretch))
    return max(open_ms, key=lambda host: open_ms[host], default=None)


def _proof_of_working_path(request: Request, silence: Interval, traffic: Traffic) -> str | None:
    """Says what shows that the path to a silent request's host worked, or returns None if nothing does."""
    path = traffic.path
    if path and (rtt_ms := traffic.evidence.ping_log.usual_rtt_ms(path.address, silence)) is not None:
        steady = f"at {_milliseconds(rtt_ms)}" if rtt_ms >= 1 else "under 1 ms"
        if traffic.evidence.is_at(request.host, path.address):
            return f"while pings stayed {steady}"
        # Pings to another host clear the viewer's own link. A reply shows that this host can be reached too.
        if request.first_byte_s is not None:
            return f"while pings to {path.address} stayed {steady}"
    if request.first_byte_s is None:
        return None
    # Pings begin with the first media, and an imported HAR has none.
    wait_s = request.first_byte_s - max(request.start_s, silence[0])
    if request.connect_s is not None and request.connect_s < wait_s / 4:
        return f"though its connection opened in {_milliseconds(1000 * request.connect_s)}"
    middle = (silence[0] + _MIN_COMPARED_S, silence[1] - _MIN_COMPARED_S)
    if any(other.had_data_in(middle) for other in traffic.evidence.requests if other.host == request.host):
        return "while other replies came from that host"
    return None


def _describe_silence(request: Request, silence: Interval, *, had_begun: bool) -> str:
    cache = f" (cache {request.cache_status.upper()})" if request.cache_status else ""
    if had_begun:
        what = request.description if request.name else f"the media from {request.host}"
        return f"{what} stopped arriving for {silence[1] - silence[0]:.1f} s{cache}"
    if request.first_byte_s is None:
        return f"{request.description} had no reply for {request.duration_s:.1f} s"
    wait_s = request.first_byte_s - request.start_s
    return f"{request.description} waited {wait_s:.1f} s for its first byte{cache}"


def _milliseconds(value_ms: float) -> str:
    return f"{value_ms:,.0f} ms" if value_ms >= 1 else "under 1 ms"


def _is_near_tcp_limit(kbps: float, path: PathState) -> bool:
    return kbps * path.base_ms / 1000 * sqrt(path.loss_share) > _NEAR_TCP_LIMIT * MATHIS_KILOBITS


def _is_paced_by_sender(traffic: Traffic, path: PathState) -> bool:
    """Returns whether the replies all came at the same pace, and that was not the link's.

    Replies that lose packets vary in their pace. On a full link, replies slow each other down, and a ping has
    to wait for the packet in front of it.
    """
    replies = [request for request in traffic.requests if len(request.arrivals) >= _MIN_PIECES]
    paces = [_bytes_per_s([reply], [(reply.arrivals[0][0], reply.arrivals[-1][0])]) for reply in replies]
    if len(paces) < 2 or not all(paces) or pstdev(paces) > _MAX_PACED_VARIATION * fmean(paces):
        return False
    expected_rise_ms = 1000 * _PACKET_BYTES / fmean(paces) / 2
    rise_ms = inf if path.loaded_ms is None else path.loaded_ms - path.base_ms
    if expected_rise_ms > max(rise_ms, _MIN_VISIBLE_MS):
        return True
    spans = sorted((request.arrivals[0][0], request.arrivals[-1][0]) for request in replies)
    overlaps, covered_until_s = [], spans[0][0]
    for start_s, end_s in spans:
        overlaps.append((start_s, min(end_s, covered_until_s)))
        covered_until_s = max(covered_until_s, end_s)
    together = merged(overlaps)
    alone = without(merged(spans), together)
    if min(length_s(together), length_s(alone)) < _MIN_COMPARED_S:
        return False
    return _bytes_per_s(replies, together) > _MIN_PARALLEL_GAIN * _bytes_per_s(replies, alone)


def _bytes_per_s(requests: list[Request], intervals: list[Interval]) -> float:
    size = sum(
        size for request in requests for time_s, size in request.arrivals if contains(intervals, time_s)
    )
    return size / (length_s(intervals) or 1)
