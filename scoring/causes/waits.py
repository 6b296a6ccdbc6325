"""Finds why the viewer had to wait: for the start, in a stall, or in vain until the session failed.

The time that led up to the wait is sorted by what the requests were doing. The cause is whatever took the
most of it.
"""

from scoring.causes.cause import Cause
from scoring.causes.errors import failed_requests, failure_cause, media_error_cause, time_lost_to
from scoring.causes.evidence import Evidence, Freeze
from scoring.causes.idling import (
    cause_of_giving_up,
    cause_of_idling,
    stale_manifest_cause,
    unused_media_cause,
)
from scoring.causes.network import main_host, outage_cause, silence_cause, slow_path_cause
from scoring.causes.pings import MIN_OUTAGE_S
from scoring.causes.rates import (
    HEADROOM_TO_PLAY,
    HEADROOM_TO_STEP_UP,
    describe_rates,
    is_sent_as_encoded,
    media_kbps_at,
)
from scoring.causes.traffic import Traffic, traffic_in
from scoring.intervals import Interval, length_s, overlap_s
from storage.session import Session, Stall

# A player must have a request open this long before its buffer runs dry. Earlier, it may rest.
_DUE_BEFORE_STALL_S = 2.0
# With this much media in its buffer, a player that stands still is not short of data.
_ENOUGH_BUFFER_S = 0.5
# A live manifest's reply may be held this long by design, until the next part exists.
_MAX_BLOCKING_RELOAD_S = 1.5


def cause_of_stall(session: Session, stall: Stall, freeze: Freeze, evidence: Evidence) -> Cause:
    """Returns why playback stalled, from the time since the buffer last grew until the stall's end."""
    due = (stall.time_s - _DUE_BEFORE_STALL_S, stall.time_s + stall.duration_s)
    if cause := media_error_cause(evidence, due):
        return cause
    fed_s = _last_download_s(evidence, stall) if freeze.last_fed_s is None else freeze.last_fed_s
    stretch = (max(min(fed_s, due[0]), 0), due[1])
    has_lost_a_file = any(request.retried_s is None for request in failed_requests(evidence, stretch))
    if freeze.reason != "no data" and freeze.buffered_s >= _ENOUGH_BUFFER_S and not has_lost_a_file:
        return _cause_despite_buffer(freeze)

    requests = [
        request
        for request in evidence.video_requests
        if request.overlap_s(stretch)
        and not (
            session.is_live and request.kind == "manifest" and request.duration_s < _MAX_BLOCKING_RELOAD_S
        )
    ]
    # A request whose reply began during the stall, after it had been open since before, was waited for.
    awaited = [
        request
        for request in requests
        if request.start_s < stall.time_s < (request.first_byte_s or 0) <= due[1]
        and request.kind != "manifest"
    ]
    traffic = traffic_in(stretch, evidence, requests, awaited)
    return _main_cause(session, traffic, due) or _cause_of_shortage(session, stall, traffic)


def cause_of_start(session: Session, evidence: Evidence) -> Cause:
    """Returns why the video took so long to start."""
    assert evidence.start is not None
    _, started_s = evidence.start
    # A manifest or a licence that was still open when the picture moved was not waited for.
    needed = [
        request for request in evidence.requests if request.kind == "segment" or request.end_s <= started_s
    ]
    keys = [request for request in needed if request.kind in ("key", "licence")]
    traffic = traffic_in(evidence.start, evidence, needed, keys)
    return _main_cause(session, traffic, evidence.start) or _cause_of_slow_loading(traffic)


def cause_of_failure(session: Session, evidence: Evidence) -> Cause:
    """Returns why a session failed. Where no request or ping explains it, the service is at fault."""
    reason = session.failure_reason or "no reason was recorded"
    if evidence.ending is None:
        return Cause("unknown", reason)
    traffic = traffic_in(evidence.ending, evidence, evidence.requests)
    failed = failed_requests(evidence, evidence.ending)
    unmet = [request for request in failed if request.retried_s is None]
    # A player may give up at any time, so the time after its last request does not count against the others.
    is_silent = traffic.silent_s >= max(traffic.flowing_s, MIN_OUTAGE_S)
    if traffic.outage_s >= MIN_OUTAGE_S:
        return outage_cause(traffic)
    if unmet and not (is_silent and traffic.silences[-1][1] > unmet[-1].end_s + MIN_OUTAGE_S):
        return failure_cause(failed)
    if cause := media_error_cause(evidence, evidence.ending):
        return cause
    if is_silent:
        return silence_cause(traffic)
    if traffic.flowing_s > length_s(traffic.idle) and traffic.size:
        cause = _cause_of_slow_loading(traffic)
        if cause.kind != "player":
            return cause
    if failed:
        return failure_cause(failed)
    if cause := cause_of_giving_up(traffic) or stale_manifest_cause(session, traffic):
        return cause
    if cause := unused_media_cause(evidence):
        return cause
    return Cause("service" if evidence.is_complete else "unknown", reason)


def _main_cause(session: Session, traffic: Traffic, due: Interval) -> Cause | None:
    """Returns the cause that took the most time, or None if most of it went to data that was flowing.

    `due` is the part of the time in which the player should have had a request open.
    """
    failed = failed_requests(traffic.evidence, traffic.stretch)
    idle_s = sum(overlap_s(interval, due) for interval in traffic.idle)
    most_s = max(traffic.outage_s, traffic.silent_s, traffic.flowing_s, idle_s)
    if traffic.outages and traffic.outage_s >= most_s / 2:
        return outage_cause(traffic)
    if failed and time_lost_to(failed, traffic) >= most_s / 2:
        return failure_cause(failed)
    if most_s == idle_s:
        idling = f"the player let {idle_s:.1f} s pass without asking for media"
        return cause_of_idling(session, traffic, idling)
    if most_s == traffic.silent_s:
        return silence_cause(traffic)
    return None


def _last_download_s(evidence: Evidence, stall: Stall) -> float:
    """Estimates when the buffer last grew before a stall, where the player's state is not known."""
    ends_s = [
        request.end_s
        for request in evidence.requests
        if request.kind == "segment"
        and request.size
        and not request.failure
        and request.end_s <= stall.time_s
    ]
    open_then = [
        request.start_s for request in evidence.requests if request.start_s < stall.time_s < request.end_s
    ]
    return min([max(ends_s, default=0.0), *open_then])


def _cause_despite_buffer(freeze: Freeze) -> Cause:
    buffered = f"{freeze.buffered_s:.1f} s of media were buffered"
    if freeze.reason == "stopped":
        return Cause("player", f"the page or its player stopped the video, though {buffered}")
    if freeze.reason == "jump":
        return Cause("player", f"the player jumped to another position, though {buffered}")
    return Cause("unknown", f"the picture froze, though {buffered}")


def _cause_of_shortage(session: Session, stall: Stall, traffic: Traffic) -> Cause:
    """Returns why data that kept flowing was not enough to play on."""
    host, media_kbps = main_host(traffic), media_kbps_at(session, stall.position_s)
    rates = describe_rates(traffic.kbps, media_kbps, host)
    if media_kbps is None:
        return slow_path_cause(traffic, rates) or Cause("unknown", f"{rates}, for an unknown bitrate", host)
    rested_s = length_s(traffic.idle)
    if traffic.kbps >= HEADROOM_TO_PLAY * media_kbps and rested_s > traffic.flowing_s:
        idling = (
            f"the player rested for {rested_s:.1f} s, and asked too late even for {traffic.kbps:,.0f} kbit/s"
        )
        return cause_of_idling(session, traffic, idling)
    if traffic.kbps >= HEADROOM_TO_STEP_UP * media_kbps:
        return Cause("unknown", f"{rates}, which should have been enough", host)
    if cause := slow_path_cause(traffic, rates):
        return cause
    if is_sent_as_encoded(session, traffic, media_kbps):
        return Cause(
            "unknown", "the live media arrived as it was encoded, and no ping shows a limit in the link", host
        )
    return Cause("throughput", rates, host)


def _cause_of_slow_loading(traffic: Traffic) -> Cause:
    """Returns why loading took long although data kept flowing."""
    host, count = main_host(traffic), len(traffic.requests)
    what = "1 request" if count == 1 else f"{count} requests"
    loading = f"{what} for {traffic.size / 1000:,.0f} kB took {traffic.flowing_s:.1f} s"
    if cause := slow_path_cause(traffic, loading):
        return cause
    if traffic.receiving_s > traffic.flowing_s / 2:
        return Cause("throughput", f"{loading}, at {traffic.kbps:,.0f} kbit/s", host)
    if traffic.path is None:
        return Cause("unknown", f"{loading}, mostly in waiting for replies, and no ping shows why", host)
    return Cause("player", f"{loading}, because they were made one after another")
