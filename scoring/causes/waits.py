"""Finds why the viewer had to wait: for the start, in a stall, or in vain until the session failed.

The time that led up to the wait is sorted by what the requests were doing. The cause is whatever took the
most of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from scoring.causes.cause import Cause
from scoring.causes.evidence import Evidence, Freeze, Request
from scoring.causes.network import main_host, outage_cause, silence_cause, slow_path_cause
from scoring.causes.pings import MIN_OUTAGE_S
from scoring.causes.rates import HEADROOM_TO_STEP_UP, describe_rates, media_kbps_at
from scoring.causes.traffic import Traffic, traffic_in
from scoring.intervals import Interval, length_s, merged, overlap_s, without
from storage.session import Session, Stall

# A player must have a request open this long before its buffer runs dry. Earlier, it may rest.
_DUE_BEFORE_STALL_S = 2.0
# A request that ran beside the last good one may have failed this long before the buffer last grew.
_PARALLEL_SLACK_S = 1.0
# With this much media in its buffer, a player that stands still is not short of data.
_ENOUGH_BUFFER_S = 0.5
# A live manifest that is loaded this often with no request for media in between offers nothing new.
_MIN_IDLE_RELOADS = 2


def cause_of_stall(session: Session, stall: Stall, freeze: Freeze, evidence: Evidence) -> Cause:
    """Returns why playback stalled, from the time since the buffer last grew until the stall's end."""
    due_s, end_s = stall.time_s - _DUE_BEFORE_STALL_S, stall.time_s + stall.duration_s
    if cause := _reported_error(evidence, (due_s, end_s)):
        return cause
    fed_s = freeze.last_fed_s
    if fed_s is None:
        open_then = [request for request in evidence.requests if request.overlap_s((due_s, stall.time_s))]
        fed_s = min((request.start_s for request in open_then), default=due_s)
    stretch = (max(min(fed_s, due_s), 0), end_s)
    has_lost_a_file = any(request.retried_s is None for request in _failed_requests(evidence, stretch))
    if freeze.reason != "no data" and freeze.buffered_s >= _ENOUGH_BUFFER_S and not has_lost_a_file:
        return _cause_despite_buffer(freeze)
    traffic = traffic_in(stretch, evidence, _for_video(evidence))
    media_kbps = media_kbps_at(session, stall.position_s)
    return _main_cause(
        session, traffic, evidence, (due_s, end_s), lambda: _cause_of_shortage(traffic, media_kbps)
    )


def cause_of_start(session: Session, evidence: Evidence) -> Cause:
    """Returns why the video took so long to start."""
    assert evidence.start is not None
    _, started_s = evidence.start
    # A manifest or a licence that was still open when the picture moved was not waited for.
    needed = [
        request for request in evidence.requests if request.kind == "segment" or request.end_s <= started_s
    ]
    traffic = traffic_in(evidence.start, evidence, needed)
    return _main_cause(session, traffic, evidence, evidence.start, lambda: _cause_of_slow_loading(traffic))


def cause_of_failure(session: Session, evidence: Evidence) -> Cause:
    """Returns why a session failed. Where no request or ping explains it, the service is at fault."""
    reason = session.failure_reason or "no reason was recorded"
    if evidence.ending is None:
        return Cause("unknown", reason)
    traffic = traffic_in(evidence.ending, evidence, evidence.requests)
    failed = _failed_requests(evidence, evidence.ending)
    unanswered = [request for request in failed if request.retried_s is None]
    if traffic.outage_s >= MIN_OUTAGE_S:
        return outage_cause(traffic)
    if unanswered:
        return _cause_of_failed_request(unanswered[-1], failed)
    if cause := _reported_error(evidence, evidence.ending):
        return cause
    # A player may give up at any time, so the time after its last request does not count against the others.
    if traffic.silent_s >= max(traffic.flowing_s, MIN_OUTAGE_S):
        return silence_cause(traffic)
    if traffic.flowing_s > length_s(traffic.idle) and traffic.size:
        cause = _cause_of_slow_loading(traffic)
        if cause.kind != "player":
            return cause
    if failed:
        return _cause_of_failed_request(failed[-1], failed)
    if cause := _cause_of_giving_up(traffic, evidence) or _stale_manifest(session, traffic):
        return cause
    return Cause("service" if evidence.is_complete else "unknown", reason)


def failed_request_cause(evidence: Evidence, stretch: Interval) -> Cause | None:
    """Returns the cause that the last request to fail in a stretch gives, or None if none failed."""
    failed = _failed_requests(evidence, stretch)
    return _cause_of_failed_request(failed[-1], failed) if failed else None


def _main_cause(
    session: Session, traffic: Traffic, evidence: Evidence, due: Interval, slow_flow: Callable[[], Cause]
) -> Cause:
    """Returns the cause that took the most time.

    Args:
        session: The session.
        traffic: What led up to the wait.
        evidence: All the evidence.
        due: The part of that time in which the player should have had a request open.
        slow_flow: Gives the cause if most of the time went to data that was flowing.
    """
    failed = _failed_requests(evidence, traffic.stretch)
    # A failure lasts until the same file has been fetched properly.
    unmet = [(request.start_s, request.retried_s or traffic.stretch[1]) for request in failed]
    failed_s = length_s(merged(unmet, traffic.stretch))
    idle_s = sum(overlap_s(interval, due) for interval in traffic.idle)
    most_s = max(traffic.outage_s, traffic.silent_s, traffic.flowing_s, idle_s)
    if traffic.outages and traffic.outage_s >= most_s / 2:
        return outage_cause(traffic)
    if failed and failed_s >= most_s / 2:
        return _cause_of_failed_request(failed[-1], failed)
    if most_s == idle_s:
        return _cause_of_giving_up(traffic, evidence) or _cause_of_idling(
            session, traffic, evidence, due, idle_s
        )
    if most_s == traffic.silent_s:
        return silence_cause(traffic)
    return slow_flow()


def _for_video(evidence: Evidence) -> list[Request]:
    return [request for request in evidence.requests if request.kind != "page"]


def _failed_requests(evidence: Evidence, stretch: Interval) -> list[Request]:
    from_s, until_s = stretch
    failed = [
        request
        for request in evidence.requests
        if request.failure and from_s - _PARALLEL_SLACK_S <= request.end_s <= until_s
    ]
    return sorted(failed, key=lambda request: request.end_s)


def _cause_of_failed_request(request: Request, failed: Sequence[Request]) -> Cause:
    assert request.failure is not None
    evidence = f"{request.description} {request.error}"
    if len(failed) > 1:
        evidence += f", as one of {len(failed)} failed requests"
    return Cause(request.failure, evidence, None if request.failure == "probe" else request.host)


def _reported_error(evidence: Evidence, stretch: Interval) -> Cause | None:
    """Returns the media error in a stretch, unless a request that failed or hung can have led to it."""
    from_s, until_s = stretch
    errors = [
        error for error in evidence.errors if error.kind == "media" and from_s <= error.time_s <= until_s
    ]
    if not errors:
        return None
    # If the error came while data was overdue, it is the browser's timeout.
    error_s, requests = errors[0].time_s, _for_video(evidence)
    before = traffic_in((from_s, error_s), evidence, requests)
    just_before = traffic_in((error_s - MIN_OUTAGE_S, error_s), evidence, requests)
    has_hung = before.silent_s + before.outage_s >= MIN_OUTAGE_S and not just_before.size
    if has_hung or _failed_requests(evidence, stretch):
        return None
    return Cause("service", f"the browser could not play the media ({errors[0].message})")


def _cause_despite_buffer(freeze: Freeze) -> Cause:
    buffered = f"{freeze.buffered_s:.1f} s of media were buffered"
    if freeze.reason == "stopped":
        return Cause("player", f"the page or its player stopped the video, though {buffered}")
    if freeze.reason == "jump":
        return Cause("player", f"the player jumped to another position, though {buffered}")
    return Cause("unknown", f"the picture froze, though {buffered}")


def _cause_of_giving_up(traffic: Traffic, evidence: Evidence) -> Cause | None:
    """Returns why a reply was too slow, if the player broke it off and then asked for no more media."""
    segments = [request for request in traffic.requests if request.kind == "segment"]
    last = max(segments, key=lambda request: request.end_s, default=None)
    if last is None or not last.is_given_up or last.end_s - last.start_s < MIN_OUTAGE_S:
        return None
    until_then = traffic_in((last.start_s, last.end_s), evidence, segments)
    cause: Cause | None
    if until_then.outage_s:
        cause = outage_cause(until_then)
    elif until_then.silent_s > until_then.flowing_s:
        cause = silence_cause(until_then)
    else:
        cause = slow_path_cause(until_then, f"{last.description} took {last.end_s - last.start_s:.1f} s")
    return cause and replace(cause, evidence=f"{cause.evidence}; the player then gave up")


def _cause_of_idling(
    session: Session, traffic: Traffic, evidence: Evidence, due: Interval, idle_s: float
) -> Cause:
    if not evidence.is_complete:
        return Cause("unknown", "no media was being downloaded, and only a recording could show why")
    if cause := _stale_manifest(session, traffic):
        return cause
    idling = f"the player asked for nothing for {idle_s:.1f} s"
    if sum(overlap_s(interval, due) for interval in evidence.starved) > idle_s / 2:
        return Cause("probe", f"{idling}, because the probe was too short of CPU to run it")
    return Cause("player", f"{idling} when it needed media, though no request had failed")


def _stale_manifest(session: Session, traffic: Traffic) -> Cause | None:
    """Blames the service if the player kept reloading a live manifest, and found no segment to ask for."""
    if not session.is_live or not traffic.idle:
        return None
    segments = [(request.start_s, request.end_s) for request in traffic.requests if request.kind == "segment"]
    gap = max(without([traffic.stretch], merged(segments)), key=lambda each: each[1] - each[0])
    reloads = [
        request for request in traffic.requests if request.kind == "manifest" and request.overlap_s(gap)
    ]
    reloads = [request for request in reloads if request.name == reloads[-1].name]
    if len(reloads) < _MIN_IDLE_RELOADS or gap[1] - gap[0] < _DUE_BEFORE_STALL_S:
        return None
    reloaded = (
        f"the live {reloads[-1].description} was loaded {len(reloads)} times in {gap[1] - gap[0]:.1f} s"
    )
    return Cause("service", f"{reloaded}, and gave the player no new segment", reloads[-1].host)


def _cause_of_shortage(traffic: Traffic, media_kbps: float | None) -> Cause:
    """Returns why data that kept flowing was not enough to play on."""
    host = main_host(traffic)
    rates = describe_rates(traffic.kbps, media_kbps, host)
    if media_kbps and traffic.kbps >= HEADROOM_TO_STEP_UP * media_kbps:
        return Cause("unknown", f"{rates}, which should have been enough", host)
    return slow_path_cause(traffic, rates) or Cause("throughput", rates, host)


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
