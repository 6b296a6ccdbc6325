"""Checks the probe's clock against the Date headers of the replies that brought a video.

A Date is in whole seconds, and a cache may pass on an old one. So only a plain disagreement shows.
"""

from collections.abc import Iterator
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from collector.derive.network.downloads import entry_role
from storage.recording import Recording


class _OffsetRange(NamedTuple):
    """Holds the least and the most by which, going by one reply, the server's clock is ahead of ours."""

    min_s: float
    max_s: float


def proven_clock_offset_s(recording: Recording) -> float:
    """Returns by how much the servers' clock is at least ahead of the probe's, or behind it if negative.

    It is 0 if the replies have no Date, or fit equal clocks.
    """
    ranges = list(_offset_ranges(recording))
    if not ranges:
        return 0.0
    # One date from the future proves a difference. Dates from the past do only if all replies have them.
    ahead_s = max(offsets.min_s for offsets in ranges)
    if ahead_s > 0:
        return ahead_s
    return min(max(offsets.max_s for offsets in ranges), 0.0)


def _offset_ranges(recording: Recording) -> Iterator[_OffsetRange]:
    zero_s = recording.started_at.timestamp()
    for entry in recording.har["log"]["entries"]:
        if entry["_fromCache"] or entry_role(entry) not in ("media", "hls", "dash"):
            continue
        headers = {header["name"].lower(): header["value"] for header in entry["response"]["headers"]}
        try:
            date = parsedate_to_datetime(headers.get("date", ""))
            date_s = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
            # Some caches keep the origin's Date beside an Age, and some write their own. Age is rounded too.
            max_age_s = int(headers["age"]) + 1.0 if "age" in headers else 0.0
        except (ValueError, OverflowError):
            continue
        sent_s = zero_s + entry["_startedS"]
        answered_s = sent_s + (entry["time"] - entry["timings"]["receive"]) / 1000
        yield _OffsetRange(date_s - answered_s, date_s + 1 + max_age_s - sent_s)
