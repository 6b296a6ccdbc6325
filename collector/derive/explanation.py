"""Adds to a scored session why it went as it did: its errors, start-up steps, causes and hosts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

from collector.derive.evidence import as_requests, side_failures
from collector.derive.network.downloads import Transfer, not_refused, reading_ended_s
from collector.derive.network.errors import MAX_LISTED_ERRORS, request_errors
from collector.derive.network.hosts import with_hosts
from collector.derive.network.startup import page_requests_before_media, startup_steps
from scoring.causes.diagnosis import diagnose
from scoring.causes.evidence import Evidence, Freeze
from scoring.intervals import Interval
from scoring.p1203 import Model
from storage.session import PlaybackError, Session


@dataclass(frozen=True, kw_only=True)
class Observations:
    """Holds what a measured or an imported recording shows of a session, beyond its metrics.

    Attributes:
        requests: The page's requests in order, without those for ads and other videos.
        page: The request for the page itself, if there was a page.
        sources: For each of the session's segments, the request that brought it, if that is known.
        freezes: The player's state at each of the session's stalls.
        start: When the viewer waited for the start, if the video started.
        ending: The time that led up to the end, which matters if the session failed.
        watched_until_s: When the watching ended. What went wrong later did not reach the viewer.
        reported: The errors of the video element and of the player.
        idle_times_s: The times at which the browser had buffered enough of its file, and was not reading it.
        starved: The times in which the probe was too short of CPU to run the page.
        was_left_empty: A JavaScript player never put any media into its video element.
    """

    requests: Sequence[Transfer]
    page: Transfer | None
    sources: Sequence[Transfer | None]
    freezes: Sequence[Freeze]
    start: Interval | None
    ending: Interval
    watched_until_s: float = inf
    reported: Sequence[PlaybackError] = ()
    idle_times_s: Sequence[float] = ()
    starved: Sequence[Interval] = ()
    was_left_empty: bool = False


def explain(session: Session, seen: Observations, model: Model) -> Session:
    """Returns the session with its errors, start-up steps, causes and hosts. `model` has scored it."""
    own = [request for request in seen.requests if request.role != "other" or request is seen.page]
    errors = sorted([*request_errors(own), *seen.reported], key=lambda error: error.time_s)
    if session.status == "ok":
        errors = [error for error in errors if error.time_s <= seen.watched_until_s]
    session = replace(session, errors=tuple(errors), error_count=len(errors))
    if seen.start and session.startup_delay_s is not None:
        # The browser's request for a file counts only until it first stops reading.
        read = [
            replace(request, end_s=reading_ended_s(request, seen.idle_times_s))
            if request.by_element
            else request
            for request in seen.requests
        ]
        steps = startup_steps(read, seen.start, session.startup_delay_s)
        session = replace(session, startup_steps=steps)

    session = diagnose(session, _evidence(session, seen, own), model)
    session = with_hosts(session, not_refused(own), seen.watched_until_s, seen.idle_times_s)
    return replace(session, errors=session.errors[:MAX_LISTED_ERRORS])


def _evidence(session: Session, seen: Observations, own: Sequence[Transfer]) -> Evidence:
    needed = set(own)
    if seen.start:
        needed.update(page_requests_before_media(seen.requests, seen.start[1]))
    elif session.dom_ready_ms is None and all(request.role == "other" for request in own):
        # The page is stuck before it has asked for the video, and a script that never came may be why.
        needed.update(each for each in seen.requests if each.resource_type == "script" and not each.finished)
    transfers = [request for request in seen.requests if request in needed]
    requests = as_requests(transfers, page=seen.page, idle_times_s=seen.idle_times_s)
    return Evidence(
        requests=[request for parts in requests.values() for request in parts],
        pings=session.pings,
        freezes=seen.freezes,
        sources=[requests[source][0] if source else None for source in seen.sources],
        start=seen.start,
        ending=seen.ending,
        errors=seen.reported,
        starved=seen.starved,
        was_left_empty=seen.was_left_empty,
        side_failures=side_failures(seen.requests),
        # Media may come in ways that a HAR does not show, such as over a WebSocket or from peers.
        is_complete=session.media_bytes is not None or not session.segments,
    )
