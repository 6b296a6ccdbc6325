"""Lays the successive versions of a live HLS stream's playlists on one timeline.

A sequence number does not identify a segment: each variant may count from its own number, and an encoder
that restarts counts anew. Nor does a name, which may be reused. Only the place in time does.

A version is a playlist's text at one reload. The (live) edge is the end of the newest segment.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from math import inf
from statistics import median

from collector.media.manifests.hls_ads import cued_numbers
from collector.media.manifests.model import Cue, ListedSegment, Rendition

# Caches and packagers let one playlist be this many segments behind or ahead of another.
_MAX_SKEW_SEGMENTS = 2
# Two versions of a playlist with no larger gap between them count as continuous.
_MAX_GAP_S = 0.1


@dataclass(frozen=True)
class _PlaylistWindow:
    """Holds one version of a playlist, which lists a sliding window of the stream's latest segments.

    Attributes:
        segments: The segments, by number.
        starts_s: The start of each number, and also of the number after the last segment.
        typical_s: The segments' median duration.
        restarts: How often the stream had restarted when this version came.
        break_left_s: How much of an ad break is left after the last segment.
    """

    segments: dict[int, ListedSegment]
    starts_s: dict[int, float]
    typical_s: float
    restarts: int = 0
    break_left_s: float = 0.0

    @property
    def first_number(self) -> int:
        return next(iter(self.starts_s))

    @property
    def next_number(self) -> int:
        """Returns the number after the last segment."""
        return next(reversed(self.starts_s))

    @property
    def edge_s(self) -> float:
        """Returns the live edge, which is the end of the last segment."""
        return self.starts_s[self.next_number]

    def start_s(self, number: int) -> float:
        """Returns where a segment starts. Unlisted segments are assumed to last `typical_s` each."""
        if number in self.starts_s:
            return self.starts_s[number]
        nearest = self.first_number if number < self.first_number else self.next_number
        return self.starts_s[nearest] + (number - nearest) * self.typical_s


class LiveTimeline:
    """Keeps the timeline of one stream. It starts with the first segment of the first playlist that is added.

    Attributes:
        edge_s: The end of the newest segment so far.
        restarts: How often the stream began anew.
    """

    def __init__(self) -> None:
        self.edge_s = 0.0
        self.restarts = 0
        # This has the latest version of each playlist, with the most recently added one last.
        self._versions: dict[Hashable, _PlaylistWindow] = {}
        # These are the arrival times of the first and the last version that ended at the present edge.
        self._edge_first_seen_s = self._edge_last_seen_s = 0.0

    def add(self, playlist: Hashable, rendition: Rendition, time_s: float) -> Rendition:
        """Returns `rendition` with its segments' `start_s` on this timeline.

        Args:
            playlist: A key that distinguishes the stream's playlists.
            rendition: What one version of that playlist lists. Add versions in the order of their arrival.
            time_s: When that version arrived.
        """
        if not rendition.segments:
            return rendition
        version = _read_version(rendition)
        previous = self._versions.get(playlist)
        shift_s = self._shift_s(version, previous, time_s) if self._versions else 0.0
        starts_s = {number: start_s + shift_s for number, start_s in version.starts_s.items()}
        cues = rendition.cues
        if previous and previous.restarts == self.restarts:
            # The cue that began a break slides out of the playlist before the break is over.
            is_continuous = starts_s[version.first_number] <= previous.edge_s + _MAX_GAP_S
            if is_continuous:
                cues = _with_open_break(cues, previous)
        ad_numbers, break_left_s = cued_numbers(rendition.segments, cues)
        placed = replace(version, starts_s=starts_s, restarts=self.restarts, break_left_s=break_left_s)
        self._versions.pop(playlist, None)
        self._versions[playlist] = placed
        self._advance_edge(placed, time_s)

        def on_timeline(segment: ListedSegment) -> ListedSegment:
            start_s = round(placed.start_s(segment.number), 6)
            return replace(segment, start_s=start_s, ad=segment.ad or segment.number in ad_numbers)

        return replace(
            rendition,
            segments=tuple(map(on_timeline, rendition.segments)),
            parts=tuple(map(on_timeline, rendition.parts)),
        )

    def _advance_edge(self, version: _PlaylistWindow, time_s: float) -> None:
        # Variants are cut a little apart, so edges within half a segment of each other are the same.
        slack_s = version.typical_s / 2
        if version.edge_s > self.edge_s + slack_s:
            self._edge_first_seen_s = time_s
        if version.edge_s > self.edge_s - slack_s:
            self.edge_s = max(version.edge_s, self.edge_s)
            self._edge_last_seen_s = time_s

    def _shift_s(self, version: _PlaylistWindow, previous: _PlaylistWindow | None, time_s: float) -> float:
        """Returns where a version starts, by the best evidence that agrees with the time that has passed.

        If no evidence fits a playlist that is already known, that counts as a restart of the stream.
        """
        skew_s = (_MAX_SKEW_SEGMENTS + 0.5) * version.typical_s
        if previous:
            shift_s = _shift_by_shared_segment_s(version, previous)
            if shift_s is not None and version.edge_s + shift_s >= previous.edge_s - skew_s:
                return shift_s
        latest_edge_s = self.edge_s + time_s - self._edge_first_seen_s + skew_s
        for shift_s in self._candidate_shifts_s(version, previous):
            if self.edge_s - skew_s <= version.edge_s + shift_s <= latest_edge_s:
                return shift_s
        if previous and previous.restarts == self.restarts:
            self.restarts += 1
            return self.edge_s
        # All variants end at the live edge, which has moved on by whole segments since it was seen.
        seen_s = max(self._edge_first_seen_s, self._edge_last_seen_s - version.typical_s)
        new_segments = round((time_s - seen_s) / version.typical_s)
        return self.edge_s + new_segments * version.typical_s - version.edge_s

    def _candidate_shifts_s(
        self, version: _PlaylistWindow, previous: _PlaylistWindow | None
    ) -> Iterator[float]:
        """Yields where a version may start: first going by its dates, and then by its sequence numbers."""
        others = [other for other in reversed(self._versions.values()) if other.restarts == self.restarts]
        date_s = version.segments[version.first_number].date_s
        for other in others:
            last = next(reversed(other.segments.values()))
            if date_s is not None and last.date_s is not None:
                yield other.starts_s[last.number] + date_s - last.date_s
        if previous and previous.restarts == self.restarts:
            # URLs can change with each reload, as tokens do, so the sequence numbers are used. If those have
            # decreased, the stream has restarted, and they give no candidate.
            if version.first_number >= previous.first_number:
                yield previous.start_s(version.first_number)
        else:
            yield from (other.start_s(version.first_number) for other in others)


def _read_version(rendition: Rendition) -> _PlaylistWindow:
    """Lays a playlist's segments end to end from 0."""
    durations_s = [segment.duration_s for segment in rendition.segments if segment.duration_s]
    typical_s = median(durations_s) if durations_s else 1.0
    starts_s, position_s = {}, 0.0
    for segment in rendition.segments:
        starts_s[segment.number] = position_s
        position_s += segment.duration_s or typical_s
    starts_s[rendition.segments[-1].number + 1] = position_s
    return _PlaylistWindow({segment.number: segment for segment in rendition.segments}, starts_s, typical_s)


def _shift_by_shared_segment_s(version: _PlaylistWindow, previous: _PlaylistWindow) -> float | None:
    """Returns the shift that puts a segment of this version where the previous version had it."""
    for number, segment in version.segments.items():
        if number in previous.segments and _is_same_segment(segment, previous.segments[number]):
            return previous.starts_s[number] - version.starts_s[number]
    # Some servers slide the window and never raise its sequence number.
    if version.first_number == previous.first_number:
        for number, segment in previous.segments.items():
            if _is_same_segment(version.segments[version.first_number], segment):
                return previous.starts_s[number]
    return None


def _is_same_segment(one: ListedSegment, other: ListedSegment) -> bool:
    if one.media != other.media:
        return False
    if one.date_s and other.date_s:  # A URL may be used again, but then with another date.
        return abs(one.date_s - other.date_s) <= (one.duration_s or inf)
    return True


def _with_open_break(cues: tuple[Cue, ...], previous: _PlaylistWindow) -> tuple[Cue, ...]:
    """Adds a cue where the previous version ended, if a break was still open there."""
    if not previous.break_left_s:
        return cues
    left_s = None if previous.break_left_s == inf else previous.break_left_s
    carried = Cue(previous.next_number, "out", left_s)
    return tuple(sorted((carried, *cues), key=lambda cue: cue.number))
