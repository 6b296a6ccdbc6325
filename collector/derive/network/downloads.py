"""How the media came over the network, from the HAR."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, floor
from statistics import fmean
from typing import Any
from urllib.parse import urlsplit

from collector.derive.metrics import Metrics, Unknown, all_unknown
from collector.media.roles import Role, role_of
from storage.recording import Har
from storage.session import Rate

METRICS = (
    "media_host", "throughput_kbps", "span_rate_kbps", "media_bytes", "media_load_ms",
    "first_media_request_ms", "media_wait_ms", "media_wait_pct", "long_wait_mean_ms",
)  # fmt: skip

Interval = tuple[float, float]


@dataclass(frozen=True)
class Transfer:
    """One request of a HAR. Its `status` is 0 if no reply came.

    `videos` indexes the recording's videos that it was for, and is None where even its `role` is a guess.
    `by_element` says that a media element made the request, and not a script.
    """

    url: str
    role: Role
    host: str
    start_s: float
    end_s: float
    wait_ms: float
    receive_ms: float
    arrivals: tuple[tuple[float, int], ...]
    by_element: bool
    status: int
    error: str | None
    mime_type: str
    videos: tuple[int, ...] | None

    @property
    def finished(self) -> bool:
        return self.error is None

    @property
    def size(self) -> int:
        return sum(size for _, size in self.arrivals)


def read_requests(har: Har) -> list[Transfer]:
    """Returns the GET and POST requests that went over the network, in order.

    A request that a service worker passes on is listed twice. The worker's has the network's timings,
    but only the page's, which counts as cached, has the bytes. The two are made one.
    """
    entries = [entry for entry in har["log"]["entries"] if entry["request"]["method"] in ("GET", "POST")]
    cached = defaultdict(list)
    for entry in entries:
        if entry["_fromCache"]:
            cached[entry["request"]["url"]].append(_transfer(entry))
    requests = []
    for entry in entries:
        if entry["_fromCache"]:
            continue
        request = _transfer(entry)
        twin = next(
            (each for each in cached[request.url] if each.start_s <= request.start_s <= each.end_s), None
        )
        if twin:
            request = replace(
                request,
                role=twin.role,
                videos=twin.videos,
                by_element=twin.by_element,
                arrivals=request.arrivals or twin.arrivals,
            )
        requests.append(request)
    return requests


def read_transfers(har: Har) -> list[Transfer]:
    """Returns the requests that went over the network and were not refused, in order."""
    return not_refused(read_requests(har))


def not_refused(requests: Iterable[Transfer]) -> list[Transfer]:
    return [request for request in requests if request.status < 300]


def entry_role(entry: dict[str, Any]) -> Role:
    """Returns the role that was recorded for a HAR entry, or else the one that its name and type suggest."""
    mime_type = entry["response"]["content"]["mimeType"]
    role: Role = entry.get("_role") or role_of(entry["request"]["url"], mime_type, entry["_resourceType"])
    return role


def _transfer(entry: dict[str, Any]) -> Transfer:
    url = entry["request"]["url"]
    return Transfer(
        url=url,
        role=entry_role(entry),
        host=urlsplit(url).hostname or "",
        start_s=entry["_startedS"],
        end_s=entry["_startedS"] + entry["time"] / 1000,
        wait_ms=entry["timings"]["wait"],
        receive_ms=entry["timings"]["receive"],
        arrivals=tuple((time_s, size) for time_s, size in entry["_arrivals"]),
        by_element=entry["_resourceType"] == "media",
        status=entry["response"]["status"],
        error=entry["_error"],
        mime_type=entry["response"]["content"]["mimeType"],
        videos=tuple(entry["_videos"]) if "_videos" in entry else None,
    )


def download_metrics(transfers: Sequence[Transfer], end_s: float, idle_s: Sequence[float]) -> Metrics:
    """`idle_s` are moments at which the browser had buffered enough of a file and was not reading it."""
    media = [transfer for transfer in transfers if transfer.role == "media" and transfer.start_s < end_s]
    by_host: Counter[str] = Counter()
    for transfer in media:
        by_host[transfer.host] += _bytes_until(transfer, end_s)
    size = by_host.total()
    busy = [(transfer, min(_busy_until_s(transfer, idle_s), end_s)) for transfer in media]
    busy_s = _covered_s((transfer.start_s, until_s) for transfer, until_s in busy)
    if not size or busy_s <= 0:
        return all_unknown(METRICS, "no media download was seen")
    span_s = min(max(transfer.end_s for transfer in media), end_s) - media[0].start_s
    waits_ms = [min(transfer.wait_ms, (end_s - transfer.start_s) * 1000) for transfer in media]
    long_waits_ms = [
        wait for before, wait in zip(media, waits_ms[1:], strict=False) if wait > before.receive_ms
    ]
    first = next((transfer for transfer in media if transfer.finished), None)
    return {
        "media_host": by_host.most_common(1)[0][0],
        "throughput_kbps": sum(_bytes_until(*each) for each in busy) * 8 / 1000 / busy_s,
        "span_rate_kbps": size * 8 / 1000 / span_s,
        "media_bytes": size,
        "media_load_ms": busy_s * 1000,
        "first_media_request_ms": (first.end_s - first.start_s) * 1000
        if first
        else Unknown("no media request finished"),
        "media_wait_ms": sum(waits_ms),
        "media_wait_pct": sum(waits_ms) / 1000 / span_s * 100,
        "long_wait_mean_ms": fmean(long_waits_ms)
        if long_waits_ms
        else Unknown("no request waited longer than the one before it took to arrive"),
    }


def second_rates(transfers: Sequence[Transfer], end_s: float) -> tuple[Rate, ...]:
    """For each whole second up to `end_s`. A second's figures depend on nothing that came after it."""
    sizes: Counter[int] = Counter()
    open_s: defaultdict[int, list[Interval]] = defaultdict(list)
    for transfer in (transfer for transfer in transfers if transfer.role == "media"):
        for time_s, size in transfer.arrivals:
            sizes[floor(time_s)] += size
        for second in range(floor(transfer.start_s), ceil(min(transfer.end_s, end_s))):
            open_s[second].append((max(transfer.start_s, second), min(transfer.end_s, second + 1)))
    return tuple(Rate(n, sizes[n], round(_covered_s(open_s[n]), 3)) for n in range(floor(end_s)))


def _bytes_until(transfer: Transfer, until_s: float) -> int:
    return sum(size for time_s, size in transfer.arrivals if time_s <= until_s)


def _busy_until_s(transfer: Transfer, idle_s: Sequence[float]) -> float:
    """Until its last byte, or until the browser first left it unread.

    What comes after such a pause has been waiting in the socket, and says nothing of the link.
    """
    moments = [*(time_s for time_s, _ in transfer.arrivals), transfer.end_s]
    if transfer.by_element:
        for last_s, next_s in pairwise(moments):
            if bisect_right(idle_s, last_s) < bisect_right(idle_s, next_s):
                return last_s
    return max(moments)


def _covered_s(intervals: Iterable[Interval]) -> float:
    total_s, reached_s = 0.0, float("-inf")
    for begin_s, until_s in sorted(intervals):
        total_s += max(until_s - max(begin_s, reached_s), 0)
        reached_s = max(reached_s, until_s)
    return total_s
