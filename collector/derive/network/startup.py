"""Splits the start-up delay into steps that add up to it."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import get_args

from collector.derive.network.downloads import Transfer
from collector.media.roles import Role
from scoring.intervals import Interval
from storage.session import StartupStep, StartupStepName

_STEP_OF_ROLE: dict[Role, StartupStepName] = {
    "other": "page",
    "hls": "manifest",
    "dash": "manifest",
    "key": "licence",
    "licence": "licence",
    "media": "media",
}


def page_requests_before_media(requests: Sequence[Transfer], started_s: float) -> list[Transfer]:
    """Returns the page's own requests that the start may have waited for, such as for scripts and API calls.

    Those are over before the first request for media, and leave out pictures, fonts and beacons.
    """
    media_starts_s = [request.start_s for request in requests if request.role == "media"]
    until_s = min(started_s, min(media_starts_s, default=inf))
    return [
        request
        for request in requests
        if request.role == "other" and request.may_block_start and request.end_s <= until_s
    ]


def startup_steps(requests: Sequence[Transfer], waited: Interval, delay_s: float) -> tuple[StartupStep, ...]:
    """Returns every step with the time that went to it, which may be 0.

    Each moment goes to one request, and to the phase that it was in. Of several, it is the one that ended
    last before the picture moved, since the start cannot have waited for the others. A moment with no request
    open is the player's own time.

    Args:
        requests: The page's requests, without those for ads and previews.
        waited: From when until when the viewer waited.
        delay_s: The start-up delay as it is stored. The player's step takes up the rounding.
    """
    from_s, until_s = waited
    needed = [
        request
        for request in requests
        if request.role == "media" or (request.role != "other" and request.end_s <= until_s)
    ]
    needed += page_requests_before_media(requests, until_s)
    needed = [request for request in needed if request.start_s < until_s and request.end_s > from_s]
    edges_s = {from_s, until_s}
    for request in needed:
        edges_s |= {request.start_s, request.end_s, *(end_s for _, end_s in _phases(request))}

    durations_s: dict[StartupStepName, float] = dict.fromkeys(get_args(StartupStepName), 0.0)
    for start_s, end_s in pairwise(sorted(edge_s for edge_s in edges_s if from_s <= edge_s <= until_s)):
        middle_s = (start_s + end_s) / 2
        open_now = [request for request in needed if request.start_s <= middle_s < request.end_s]
        if open_now:
            awaited = max(
                open_now, key=lambda each: (each.role != "other", each.end_s <= until_s, each.end_s)
            )
            step = next(name for name, ends_s in _phases(awaited) if middle_s < ends_s)
            durations_s[step] += end_s - start_s
    return _adding_up_to(delay_s, durations_s)


def _phases(request: Transfer) -> list[tuple[StartupStepName, float]]:
    """Returns the request's phases in order, each with the time at which it ends."""
    own_step = _STEP_OF_ROLE[request.role]
    queued_s = request.start_s + request.blocked_ms / 1000
    resolved_s = queued_s + request.dns_ms / 1000
    secured_s = resolved_s + (request.connect_ms or 0) / 1000
    connected_s = secured_s - request.tls_ms / 1000
    return [
        (own_step, queued_s),
        ("dns", resolved_s),
        ("connect", connected_s),
        ("tls", secured_s),
        (own_step, request.end_s),
    ]


def _adding_up_to(delay_s: float, durations_s: dict[StartupStepName, float]) -> tuple[StartupStep, ...]:
    """Rounds the steps to milliseconds, and gives what is left of the delay to the player."""
    left_ms = round(delay_s * 1000)
    steps = []
    for name, duration_s in durations_s.items():
        duration_ms = left_ms if name == "player" else min(round(duration_s * 1000), left_ms)
        left_ms -= duration_ms
        steps.append(StartupStep(name, duration_ms / 1000))
    return tuple(steps)
