"""Finds the failed requests and the media errors that explain a stretch of time."""

from collections.abc import Sequence

from scoring.causes.cause import Cause
from scoring.causes.evidence import Evidence, Request
from scoring.causes.pings import MIN_OUTAGE_S
from scoring.causes.traffic import Traffic, traffic_in
from scoring.intervals import Interval, length_s, merged, without

# A request that ran beside the last good one may have failed this long before the buffer last grew.
_PARALLEL_SLACK_S = 1.0


def failed_requests(evidence: Evidence, stretch: Interval) -> list[Request]:
    """Returns the requests that failed in a stretch or just before it, in the order of their ends."""
    from_s, until_s = stretch
    failed = [
        request
        for request in evidence.requests
        if request.failure and from_s - _PARALLEL_SLACK_S <= request.end_s <= until_s
    ]
    return sorted(failed, key=lambda request: request.end_s)


def time_lost_to(failed: Sequence[Request], traffic: Traffic) -> float:
    """Returns for how long the file of a failed request was missing while no sound request was open.

    A failure therefore costs next to nothing if the player turns to another host or rendition at once.
    """
    unmet = [(request.start_s, request.retried_s or traffic.stretch[1]) for request in failed]
    sound = [(request.start_s, request.end_s) for request in traffic.requests if not request.failure]
    return length_s(without(merged(unmet, traffic.stretch), merged(sound)))


def failure_cause(failed: Sequence[Request]) -> Cause:
    """Returns the cause that failed requests give. The last that was never made good stands for them."""
    request = next((each for each in reversed(failed) if each.retried_s is None), failed[-1])
    assert request.failure is not None
    evidence = f"{request.description} {request.error}"
    if len(failed) > 1:
        evidence += f", as one of {len(failed)} failed requests"
    return Cause(request.failure, evidence, None if request.failure == "probe" else request.host)


def media_error_cause(evidence: Evidence, stretch: Interval) -> Cause | None:
    """Returns the media error in a stretch, unless a request that failed or hung can have led to it."""
    from_s, until_s = stretch
    errors = [
        error for error in evidence.errors if error.kind == "media" and from_s <= error.time_s <= until_s
    ]
    if not errors:
        return None
    # If the error came while data was overdue, it is the browser's timeout.
    error_s = errors[0].time_s
    before = traffic_in((from_s, error_s), evidence, evidence.video_requests)
    just_before = traffic_in((error_s - MIN_OUTAGE_S, error_s), evidence, evidence.video_requests)
    has_hung = before.silent_s + before.outage_s >= MIN_OUTAGE_S and not just_before.size
    if has_hung or failed_requests(evidence, stretch):
        return None
    return Cause("service", f"the browser could not play the media ({errors[0].message})")
