"""How much a link can carry, and when."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from storage.lab import Link, Steps

_BYTES_A_KILOBIT = 125
_FOR_EVER_S = 1e6


class Capacity:
    """Times count from the first step."""

    def __init__(self, steps: Steps) -> None:
        self._rates = [kbps * _BYTES_A_KILOBIT for _, kbps in steps]
        self._times = [0.0, *accumulate(seconds for seconds, _ in steps)]
        self._bytes = [0.0, *accumulate(seconds * kbps * _BYTES_A_KILOBIT for seconds, kbps in steps)]

    def done_at(self, start_s: float, size: int) -> float:
        """When the last of `size` bytes has left, if the first leaves at `start_s`."""
        rounds, rest = divmod(self._carried(start_s) + size, self._bytes[-1])
        if rest == 0:
            rounds, rest = rounds - 1, self._bytes[-1]
        step = bisect_left(self._bytes, rest) - 1
        return rounds * self._times[-1] + self._times[step] + (rest - self._bytes[step]) / self._rates[step]

    def mean_kbps(self, start_s: float, end_s: float) -> float:
        return (self._carried(end_s) - self._carried(start_s)) / (end_s - start_s) / _BYTES_A_KILOBIT

    def _carried(self, time_s: float) -> float:
        rounds, rest = divmod(time_s, self._times[-1])
        step = min(bisect_right(self._times, rest), len(self._rates)) - 1
        return rounds * self._bytes[-1] + self._bytes[step] + (rest - self._times[step]) * self._rates[step]


def steady(kbps: float, outage_s: tuple[float, float] | None = None) -> Link:
    """A bare rate, which may be down between two moments."""
    before = ((outage_s[0], kbps), (outage_s[1] - outage_s[0], 0.0)) if outage_s else ()
    return Link(steps=(*before, (_FOR_EVER_S, kbps)))
