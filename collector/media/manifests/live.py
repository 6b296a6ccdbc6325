"""Lays the successive versions of a live HLS stream's playlists on one timeline.

A sequence number does not identify a segment: each variant may count from its own number, and an encoder
that restarts counts anew. Nor does a name, which may be reused. Only the place in time does.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from math import inf
from statistics import median

from collector.media.manifests.hls_ads import cued_numbers
from collector.media.manifests.model import Cue, ListedSegment, Rendition

# Caches and packagers let one playlist be this many segments behind or ahead of another.
_MAX_SKEW_SEGMENTS = 2


@dataclass(frozen=True)
class _Window:
    """One version of a playlist. `starts_s` also has the number after the last segment."""

    segments: dict[int, ListedSegment]
    starts_s: dict[int, float]
    typical_s: float
    restarts: int = 0
    break_left_s: float = 0.0

    @property
    def first(self) -> int:
        return next(iter(self.starts_s))

    @property
    def edge_s(self) -> float:
        return self.starts_s[next(reversed(self.starts_s))]

    def start_s(self, number: int) -> float:
        """Return where a segment starts. Those outside the window count as typical ones."""
        if number in self.starts_s:
            return self.starts_s[number]
        nearest = self.first if number < self.first else next(reversed(self.starts_s))
        return self.starts_s[nearest] + (number - nearest) * self.typical_s


class LiveTimeline:
    """The timeline of one stream. It starts with the first segment of the first playlist that is added.

    `edge_s` is the end of the newest segment so far, and `restarts` counts the times that the stream
    began anew.
    """

    def __init__(self) -> None:
        self.edge_s = 0.0
        self.restarts = 0
        self._windows: dict[Hashable, _Window] = {}
        self._edge_first_seen_s = self._edge_last_seen_s = 0.0

    def add(self, playlist: Hashable, rendition: Rendition, time_s: float) -> Rendition:
        """Return `rendition` with its segments' `start_s` on this timeline.

        Args:
            playlist: Tells the stream's playlists apart.
            rendition: What one version of that playlist lists. Add versions in the order of their arrival.
            time_s: When that version arrived.
        """
        if not rendition.segments:
            return rendition
        window = _window(rendition)
        previous = self._windows.get(playlist)
        shift_s = self._shift_s(window, previous, time_s) if self._windows else 0.0
        starts_s = {number: start_s + shift_s for number, start_s in window.starts_s.items()}
        cues = rendition.cues
        # The cue that began a break slides out of the window before the break is over.
        if (
            previous
            and previous.restarts == self.restarts
            and starts_s[window.first] <= previous.edge_s + 0.1
        ):
            cues = _with_open_break(cues, previous)
        ads, left_s = cued_numbers(rendition.segments, cues)
        self._windows.pop(playlist, None)
        self._windows[playlist] = placed = _Window(
            window.segments, starts_s, window.typical_s, self.restarts, left_s
        )
        if placed.edge_s > self.edge_s + window.typical_s / 2:
            self._edge_first_seen_s = time_s
        if placed.edge_s > self.edge_s - window.typical_s / 2:
            self.edge_s, self._edge_last_seen_s = max(placed.edge_s, self.edge_s), time_s

        def moved(segments: tuple[ListedSegment, ...]) -> tuple[ListedSegment, ...]:
            return tuple(
                replace(each, start_s=round(placed.start_s(each.number), 6), ad=each.ad or each.number in ads)
                for each in segments
            )

        return replace(rendition, segments=moved(rendition.segments), parts=moved(rendition.parts))

    def _shift_s(self, window: _Window, previous: _Window | None, time_s: float) -> float:
        """Return where the window starts: by the best evidence that agrees with the time that has passed."""
        skew_s = (_MAX_SKEW_SEGMENTS + 0.5) * window.typical_s
        shared_s = _by_shared_segment(window, previous) if previous else None
        if previous and shared_s is not None and window.edge_s + shared_s >= previous.edge_s - skew_s:
            return shared_s
        latest_s = self.edge_s + time_s - self._edge_first_seen_s + skew_s
        for shift_s in self._proposals(window, previous):
            if self.edge_s - skew_s <= window.edge_s + shift_s <= latest_s:
                return shift_s
        if previous and previous.restarts == self.restarts:
            self.restarts += 1
            return self.edge_s
        # All variants end at the live edge, which has moved on by whole segments since it was seen.
        seen_s = max(self._edge_first_seen_s, self._edge_last_seen_s - window.typical_s)
        return self.edge_s + round((time_s - seen_s) / window.typical_s) * window.typical_s - window.edge_s

    def _proposals(self, window: _Window, previous: _Window | None) -> Iterator[float]:
        others = [other for other in reversed(self._windows.values()) if other.restarts == self.restarts]
        date_s = window.segments[window.first].date_s
        for other in others:
            last = other.segments[next(reversed(other.segments))]
            if date_s is not None and last.date_s is not None:
                yield other.starts_s[last.number] + date_s - last.date_s
        if previous and previous.restarts == self.restarts:
            # Names can change with each reload, as tokens do. Numbers that fall back as well are a restart.
            if window.first >= previous.first:
                yield previous.start_s(window.first)
        else:
            yield from (other.start_s(window.first) for other in others)


def _window(rendition: Rendition) -> _Window:
    typical_s = median([each.duration_s for each in rendition.segments if each.duration_s] or [1.0])
    starts_s, position_s = {}, 0.0
    for segment in rendition.segments:
        starts_s[segment.number] = position_s
        position_s += segment.duration_s or typical_s
    starts_s[rendition.segments[-1].number + 1] = position_s
    return _Window({each.number: each for each in rendition.segments}, starts_s, typical_s)


def _by_shared_segment(window: _Window, previous: _Window) -> float | None:
    """Return the shift at which the window lists a segment where the previous version did."""
    for number, segment in window.segments.items():
        if number in previous.segments and _is_same(segment, previous.segments[number]):
            return previous.starts_s[number] - window.starts_s[number]
    if window.first == previous.first:  # Some servers slide the window and never raise its sequence number.
        for number, segment in previous.segments.items():
            if _is_same(window.segments[window.first], segment):
                return previous.starts_s[number]
    return None


def _is_same(one: ListedSegment, other: ListedSegment) -> bool:
    dated_apart = one.date_s and other.date_s and abs(one.date_s - other.date_s) > (one.duration_s or inf)
    return one.media == other.media and not dated_apart


def _with_open_break(cues: tuple[Cue, ...], previous: _Window) -> tuple[Cue, ...]:
    """Add a cue where the previous version ended, if a break was still open there."""
    following = next(reversed(previous.starts_s))
    if not previous.break_left_s:
        return cues
    carried = Cue(following, "out", None if previous.break_left_s == inf else previous.break_left_s)
    return tuple(sorted((carried, *cues), key=lambda cue: cue.number))
