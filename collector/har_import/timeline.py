"""Sorts media requests by video, and lays one video's requests out on its timeline.

Two clocks meet here. A request's `started_s` and `ended_s` are on the log's clock. A span's `start_s` and
`end_s` are media time: the position in the video. A request's `place` says which segment it fetched.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from statistics import median
from typing import NamedTuple

from storage.imported import Hints, MediaRequest, Place

# Durations are rounded, and differ a little between renditions.
_ROUNDING_S = 0.5
# A live player that asks for a segment this many segments behind its playhead indicates a restart.
_RESTART_SEGMENTS = 2
_MIN_RESTART_SEGMENT_S = 2  # shorter segments count as this long


class MediaSpan(NamedTuple):
    """A request, and the stretch of media time that it fetched."""

    start_s: float
    end_s: float
    request: MediaRequest


class TrackSpans(NamedTuple):
    """A video's spans in the order of media time. `sound` is empty unless it has segments of its own."""

    picture: list[MediaSpan]
    sound: list[MediaSpan]


@dataclass(frozen=True)
class RequestGroups:
    """A visit's segment requests, by the video that they belong to.

    Attributes:
        main: Those of the main video, with the ads that are stitched into it.
        ads: Those of each ad that is a video of its own.
        other_count: How many belong to any other video.
    """

    main: tuple[MediaRequest, ...]
    ads: tuple[tuple[MediaRequest, ...], ...]
    other_count: int


class RoughPlayhead:
    """Follows a player that plays whatever has arrived, for decisions that come before the buffer model.

    Attributes:
        buffered_s: The media time up to which the downloads reach.
        empty_at_s: When the buffer runs dry, on the log's clock.
    """

    def __init__(self) -> None:
        self.buffered_s = -inf
        self.empty_at_s = -inf

    def add(self, start_s: float, end_s: float, arrived_s: float) -> None:
        """Adds a download of the media from `start_s` to `end_s`."""
        if end_s > self.buffered_s:
            self.empty_at_s = max(self.empty_at_s, arrived_s) + end_s - max(start_s, self.buffered_s)
            self.buffered_s = end_s

    def position_s(self, time_s: float) -> float:
        """Returns the media time that plays at `time_s`. It is minus infinity before the first download."""
        return self.buffered_s - max(self.empty_at_s - time_s, 0)


def is_segment(place: Place) -> bool:
    """Returns whether a download holds picture or sound, or may do so because its kind is unknown."""
    return place.kind in ("video", "audio", None)


def may_be_picture(place: Place) -> bool:
    """Returns whether a download holds the picture, or may do so because its kind is unknown."""
    return place.kind in ("video", None)


def is_separate_ad(place: Place) -> bool:
    """Returns whether a download belongs to an ad that is a video of its own, and not stitched in."""
    return place.ad and not place.stitched


def segment_requests(requests: Sequence[MediaRequest], hints: Hints) -> list[MediaRequest]:
    """Returns the requests for picture or sound, with the user's segment duration where none is known.

    An ad does not get that duration, because its segments need not last as long as the content's.
    """
    segments = []
    for request in requests:
        place = request.place
        if not is_segment(place):
            continue
        if place.duration_s is None and place.number is not None and not place.ad:
            request = replace(request, place=replace(place, duration_s=hints.segment_s))
        segments.append(request)
    return segments


def group_requests(requests: Sequence[MediaRequest]) -> RequestGroups:
    """Groups requests by video. The main video has the most bytes; identified videos take precedence."""
    ads: dict[str, list[MediaRequest]] = defaultdict(list)
    identified: dict[str, list[MediaRequest]] = defaultdict(list)
    unidentified: dict[str, list[MediaRequest]] = defaultdict(list)
    for request in requests:
        place = request.place
        if is_separate_ad(place):
            ads[place.video].append(request)
        elif place.matched_by == "nothing":
            unidentified[place.video].append(request)
        else:
            identified[place.video].append(request)
    candidates = identified or unidentified
    main: list[MediaRequest] = max(candidates.values(), key=_total_bytes, default=[])
    non_ad_count = sum(len(video) for video in (*identified.values(), *unidentified.values()))
    return RequestGroups(tuple(main), tuple(tuple(ad) for ad in ads.values()), non_ad_count - len(main))


def lay_out(requests: Sequence[MediaRequest]) -> TrackSpans | None:
    """Places one video's requests in media time.

    Returns None where it is unknown what a download holds, or for how long it plays.
    """
    unknown_streams = {request.place.stream for request in requests if request.place.kind is None}
    has_known_picture = any(request.place.kind == "video" for request in requests)
    # A lone stream of unknown kind must be the picture. Of several, any may be the sound.
    if len(unknown_streams) > 1 or (unknown_streams and has_known_picture):
        return None
    count_from_zero = any(request.place.start_s is not None for request in requests)
    picture_requests = [request for request in requests if request.place.kind != "audio"]
    sound_requests = [request for request in requests if request.place.kind == "audio"]
    picture = _to_spans(picture_requests, count_from_zero=count_from_zero)
    sound = _to_spans(sound_requests, count_from_zero=count_from_zero)
    if picture is None or sound is None:
        return None
    if any(request.place.live for request in requests):
        spans = _shift_after_restarts([*picture, *sound])
        picture = [span for span in spans if span.request.place.kind != "audio"]
        sound = [span for span in spans if span.request.place.kind == "audio"]
    return TrackSpans(_close_small_holes(picture), _close_small_holes(sound))


def _total_bytes(requests: Sequence[MediaRequest]) -> int:
    return sum(request.bytes or 0 for request in requests)


def _to_spans(requests: Sequence[MediaRequest], *, count_from_zero: bool) -> list[MediaSpan] | None:
    """Returns one track's spans, or None if a complete download cannot be placed."""
    starts_s = _starts_by_number(requests, count_from_zero=count_from_zero)
    spans = []
    for request in requests:
        place = request.place
        start_s = place.start_s
        if start_s is None and place.number in starts_s:
            start_s = starts_s[place.number] + place.offset_s
        # A failed download needs no duration: it only shows where the player was waiting.
        lacks_duration = request.complete and not place.duration_s
        if start_s is not None and not place.whole_file and not lacks_duration:
            spans.append(MediaSpan(start_s, start_s + (place.duration_s or _ROUNDING_S), request))
        elif request.complete:
            return None
    return spans


def _starts_by_number(requests: Sequence[MediaRequest], *, count_from_zero: bool) -> dict[int | None, float]:
    """Lays numbered segments end to end. A number that was not fetched counts as a typical segment.

    Media time 0 is the first fetched segment. With `count_from_zero` it is segment number 0, so that the
    result agrees with other requests whose start is known.
    """
    lengths_s: dict[int, float] = defaultdict(float)
    for request in requests:
        place = request.place
        if place.number is not None:
            lengths_s[place.number] = max(lengths_s[place.number], place.offset_s + (place.duration_s or 0))
    known_lengths_s = [length_s for length_s in lengths_s.values() if length_s]
    if not known_lengths_s:
        return {}
    typical_s = median(known_lengths_s)
    starts_s: dict[int | None, float] = {}
    position_s = 0.0
    next_number = 0 if count_from_zero else min(lengths_s)
    for number in sorted(lengths_s):
        position_s += (number - next_number) * typical_s
        starts_s[number] = position_s
        position_s += lengths_s[number] or typical_s
        next_number = number + 1
    return starts_s


def _shift_after_restarts(spans: Sequence[MediaSpan]) -> list[MediaSpan]:
    """Shifts the segments that come after a live stream's restart, so that they follow the earlier ones."""
    playhead = RoughPlayhead()
    shifts_s = [0.0]  # one more for each restart
    shifted = []
    for start_s, end_s, request in sorted(spans, key=lambda span: span.request.started_s):
        segment_s = max(end_s - start_s, _MIN_RESTART_SEGMENT_S)
        far_behind_s = playhead.position_s(request.started_s) - _RESTART_SEGMENTS * segment_s
        if request.complete and end_s + shifts_s[-1] < far_behind_s:
            shifts_s.append(playhead.buffered_s - start_s)
        # One track may restart later than the other, so take the better of the last two shifts.
        shift_s = min(shifts_s[-2:], key=lambda shift_s: abs(start_s + shift_s - playhead.buffered_s))
        span = MediaSpan(start_s + shift_s, end_s + shift_s, request)
        shifted.append(span)
        if request.complete and request.place.kind != "audio":
            playhead.add(span.start_s, span.end_s, request.ended_s)
    return shifted


def _close_small_holes(spans: list[MediaSpan]) -> list[MediaSpan]:
    """Sorts the spans, and extends each one over any spurious hole that follows it."""
    spans = sorted(spans, key=lambda span: span.start_s)
    furthest = None  # the index of the complete span that reaches furthest so far
    for index, span in enumerate(spans):
        if not span.request.complete:
            continue
        if furthest is not None and _has_false_hole(spans[furthest], span):
            spans[furthest] = spans[furthest]._replace(end_s=span.start_s)
        if furthest is None or span.end_s > spans[furthest].end_s:
            furthest = index
    return spans


def _has_false_hole(before: MediaSpan, after: MediaSpan) -> bool:
    """Returns whether a hole is due only to rounding, or to times that were estimated from byte ranges."""
    if after.start_s <= before.end_s:
        return False
    is_estimated = before.request.place.by_share or after.request.place.by_share
    is_switch = before.request.place.stream != after.request.place.stream
    return after.start_s - before.end_s < _ROUNDING_S or (is_estimated and is_switch)
