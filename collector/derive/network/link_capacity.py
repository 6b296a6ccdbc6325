"""Computes the capacity of the lab's emulated link over time, for the emulation and for the metrics."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from storage.lab import Link, Steps

_BYTES_PER_KILOBIT = 125
# Longer than any session.
_FOREVER_S = 1e6


class LinkCapacity:
    """Models a link whose rate changes in steps of (seconds, kbit/s).

    Time 0 is the start of the first step, and the steps repeat in a cycle after the last one.
    """

    def __init__(self, steps: Steps) -> None:
        self._bytes_per_s = [kbps * _BYTES_PER_KILOBIT for _, kbps in steps]
        # When each step starts, and the bytes carried until then. The last entries are a cycle's totals.
        self._starts_s = [0.0, *accumulate(seconds for seconds, _ in steps)]
        self._bytes = [0.0, *accumulate(seconds * kbps * _BYTES_PER_KILOBIT for seconds, kbps in steps)]

    def done_at(self, start_s: float, size: int) -> float:
        """Returns when the last of `size` bytes has left, if the first leaves at `start_s`."""
        cycles, rest_bytes = divmod(self._bytes_carried(start_s) + size, self._bytes[-1])
        # With no remainder, the last byte leaves in the previous cycle, before any outage at its end.
        if rest_bytes == 0:
            cycles, rest_bytes = cycles - 1, self._bytes[-1]
        step = bisect_left(self._bytes, rest_bytes) - 1
        into_step_s = (rest_bytes - self._bytes[step]) / self._bytes_per_s[step]
        return cycles * self._starts_s[-1] + self._starts_s[step] + into_step_s

    def mean_kbps(self, start_s: float, end_s: float) -> float:
        """Returns the link's mean rate between two times."""
        size = self._bytes_carried(end_s) - self._bytes_carried(start_s)
        return size / (end_s - start_s) / _BYTES_PER_KILOBIT

    def _bytes_carried(self, until_s: float) -> float:
        cycles, rest_s = divmod(until_s, self._starts_s[-1])
        step = min(bisect_right(self._starts_s, rest_s), len(self._bytes_per_s)) - 1
        into_step_s = rest_s - self._starts_s[step]
        return cycles * self._bytes[-1] + self._bytes[step] + into_step_s * self._bytes_per_s[step]


def steady_link(kbps: float, outage_s: tuple[float, float] | None = None) -> Link:
    """Returns a link with a constant rate, which is down between the two times of `outage_s` if given."""
    if not outage_s:
        return Link(steps=((_FOREVER_S, kbps),))
    down_s, up_s = outage_s
    return Link(steps=((down_s, kbps), (up_s - down_s, 0.0), (_FOREVER_S, kbps)))
