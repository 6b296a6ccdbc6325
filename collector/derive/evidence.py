"""Turns a recording's requests and player events into the evidence for `scoring.causes`."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from collector.derive.network.downloads import Transfer
from collector.derive.network.errors import REQUEST_KINDS, file_name
from collector.derive.network.failures import ABORTED, describe_failure, failure_of
from collector.derive.screen.freezes import probe_was_busy
from collector.derive.screen.lookup import state_at
from collector.derive.screen.timeline import Timeline
from scoring.causes.evidence import Freeze, Request
from scoring.intervals import Interval
from storage.recording import Load, Video

# The end of the buffer must move on by this much for the buffer to have grown.
_MIN_GROWTH_S = 0.1
# An element reports four times a second.
_MAX_REPORT_GAP_S = 0.6


def as_requests(
    transfers: Sequence[Transfer], *, page: Transfer | None = None, idle_times_s: Sequence[float] = ()
) -> dict[Transfer, list[Request]]:
    """Returns each transfer as the rules see it.

    That is one request, except for a file that the browser stopped reading for a while. Such a transfer gives
    a request for each time in which it was read.

    Args:
        transfers: The requests that the video needed, in order.
        page: The page's own request. Other requests of the page may fail without harm.
        idle_times_s: The times, in order, at which the browser was not reading its file.
    """
    requests = {}
    answered_s: dict[tuple[str, str | None], float] = {}
    for transfer in reversed(transfers):
        request = _as_request(transfer)
        if (transfer.role != "other" or transfer is page) and (failure := failure_of(transfer)):
            retried_s = answered_s.get((transfer.url, transfer.byte_range))
            request = replace(request, failure=failure, error=describe_failure(transfer), retried_s=retried_s)
        elif 200 <= transfer.status < 300:
            answered_s[transfer.url, transfer.byte_range] = transfer.first_byte_s
        requests[transfer] = list(_while_read(request, idle_times_s)) if transfer.by_element else [request]
    return dict(reversed(requests.items()))


def side_failures(transfers: Sequence[Transfer]) -> list[Request]:
    """Returns the calls that a page's scripts made for anything but the video, and that failed."""
    return [
        replace(_as_request(transfer), failure=failure, error=describe_failure(transfer))
        for transfer in transfers
        if transfer.role == "other" and transfer.resource_type in ("xhr", "fetch")
        if (failure := failure_of(transfer))
    ]


def freezes_of(video: Video, timeline: Timeline) -> list[Freeze]:
    """Returns the player's state at the beginning of each stall."""
    return [
        Freeze(reason, state_at(video, stall.time_s).buffered_s, _last_fed_s(video, stall.time_s))
        for stall, reason in zip(timeline.stalls, timeline.stall_reasons, strict=True)
    ]


def starved_times(video: Video, load: Sequence[Load]) -> list[Interval]:
    """Returns the times in which the page's reports stayed away while the probe was busy."""
    return [
        (event.time_s, later.time_s)
        for event, later in pairwise(video.events)
        if later.time_s - event.time_s > _MAX_REPORT_GAP_S
        and probe_was_busy(load, event.time_s, later.time_s)
    ]


def waited_for_start(timeline: Timeline, delay_s: float) -> Interval:
    """Returns when the start-up delay passed. It lies before a pre-roll that the manifest marks."""
    starting = [span for span in timeline.spans if span.state == "starting"]
    end_s = timeline.start_s
    if starting and starting[-1].end_s - starting[-1].start_s < delay_s / 2:
        end_s = max(starting, key=lambda span: span.end_s - span.start_s).end_s
    return end_s - delay_s, end_s


def waited_in_vain(video: Video | None, timeline: Timeline | None, ended_s: float) -> Interval:
    """Returns the time that led up to a failure: since the buffer last grew, or since the page was opened."""
    if video is None or timeline is None or not timeline.frames:
        return 0.0, ended_s
    return _last_fed_s(video, timeline.frames[-1].time_s) or 0.0, ended_s


def _as_request(transfer: Transfer) -> Request:
    size = transfer.size or transfer.body_bytes
    # A HAR of another tool, and a body that is read as a blob, do not show when each piece came.
    is_pieced = len(transfer.arrivals) > 1 or not transfer.finished
    return Request(
        kind=REQUEST_KINDS[transfer.role],
        name=file_name(transfer),
        host=transfer.host or None,
        address=transfer.address,
        start_s=transfer.start_s,
        end_s=transfer.end_s,
        first_byte_s=transfer.first_byte_s if transfer.status else None,
        queued_s=transfer.blocked_ms / 1000,
        dns_s=transfer.dns_ms / 1000,
        connect_s=None if transfer.connect_ms is None else transfer.connect_ms / 1000,
        size=size,
        arrivals=transfer.arrivals if is_pieced else (),
        # The browser also aborts its own requests once it has read them.
        is_given_up=transfer.error == ABORTED and not transfer.by_element,
        is_streamed=transfer.is_streamed,
        cache_status=transfer.cache.status,
        better_kbps=transfer.better_kbps,
    )


def _while_read(request: Request, idle_times_s: Sequence[float]) -> Iterator[Request]:
    """Cuts a request where the browser had buffered enough, and left the reply unread."""
    rest = request
    times_s = [time_s for time_s, _ in request.arrivals]
    for time_s, next_s in pairwise([*times_s, request.end_s]):
        idle_s = idle_times_s[bisect_right(idle_times_s, time_s) : bisect_left(idle_times_s, next_s)]
        if not idle_s:
            continue
        read = tuple(arrival for arrival in rest.arrivals if arrival[0] <= time_s)
        yield replace(rest, end_s=time_s, arrivals=read, size=sum(size for _, size in read), failure=None)
        unread = rest.arrivals[len(read) :]
        rest = replace(
            rest,
            start_s=idle_s[-1],
            first_byte_s=idle_s[-1],
            queued_s=0.0,
            dns_s=0.0,
            connect_s=None,
            arrivals=unread,
            size=sum(size for _, size in unread),
        )
    yield rest


def _last_fed_s(video: Video, before_s: float) -> float | None:
    """Returns when the end of the buffer last moved on before a time, or None if it never did."""
    stop = bisect_right(video.events, before_s, key=lambda event: event.time_s)
    for index in range(stop - 1, 0, -1):
        earlier, event = video.events[index - 1], video.events[index]
        growth_s = (event.media_time_s + event.buffered_s) - (earlier.media_time_s + earlier.buffered_s)
        # With an empty buffer, it is only the playhead that moves.
        if growth_s > _MIN_GROWTH_S and event.buffered_s > _MIN_GROWTH_S:
            return event.time_s
    return None
