"""Computes with stretches of time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from math import inf

# A start and an end, in seconds.
Interval = tuple[float, float]


def overlap_s(first: Interval, second: Interval) -> float:
    """Returns how long two intervals overlap."""
    return max(min(first[1], second[1]) - max(first[0], second[0]), 0.0)


def length_s(intervals: Iterable[Interval]) -> float:
    """Returns the total length of intervals that do not overlap."""
    return sum((end_s - start_s for start_s, end_s in intervals), 0.0)


def merged(intervals: Iterable[Interval], within: Interval = (-inf, inf)) -> list[Interval]:
    """Returns the union of the intervals, cut to `within`, in order."""
    union: list[Interval] = []
    for start_s, end_s in sorted(intervals):
        start_s, end_s = max(start_s, within[0]), min(end_s, within[1])
        if end_s <= start_s:
            continue
        if union and start_s <= union[-1][1]:
            union[-1] = (union[-1][0], max(union[-1][1], end_s))
        else:
            union.append((start_s, end_s))
    return union


def without(intervals: Sequence[Interval], holes: Sequence[Interval]) -> list[Interval]:
    """Returns the parts of the intervals that lie in no hole. Both lists are in order, with no overlaps."""
    parts = []
    for start_s, end_s in intervals:
        first = bisect_right(holes, start_s, key=lambda hole: hole[1])
        stop = bisect_left(holes, end_s, key=lambda hole: hole[0])
        for hole_start_s, hole_end_s in holes[first:stop]:
            if hole_start_s > start_s:
                parts.append((start_s, hole_start_s))
            start_s = hole_end_s
        if start_s < end_s:
            parts.append((start_s, end_s))
    return parts
