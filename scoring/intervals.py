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
        for hole_start_s, hole_end_s in overlapping(holes, (start_s, end_s)):
            if hole_start_s > start_s:
                parts.append((start_s, hole_start_s))
            start_s = hole_end_s
        if start_s < end_s:
            parts.append((start_s, end_s))
    return parts


def overlapping(intervals: Sequence[Interval], other: Interval) -> Sequence[Interval]:
    """Returns those of the intervals that reach into another. They are in order, with no overlaps."""
    first = bisect_right(intervals, other[0], key=lambda interval: interval[1])
    return intervals[first : bisect_left(intervals, other[1], key=lambda interval: interval[0])]


def contains(intervals: Sequence[Interval], time_s: float) -> bool:
    """Returns whether a time lies in, or at the end of, one of some ordered intervals with no overlaps."""
    index = bisect_left(intervals, time_s, key=lambda interval: interval[1])
    return index < len(intervals) and intervals[index][0] < time_s
