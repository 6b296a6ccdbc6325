"""Lays one video's downloads out on its timeline."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from collector.har_import.buffer import Span
from collector.har_import.playhead import Playhead
from storage.imported import Hints, MediaRequest

# Durations are rounded, and differ a little between renditions.
_ROUNDING_S = 0.5
# A live player that asks for a segment this many segments behind its playhead has met a restart.
_RESTART_SEGMENTS = 2


@dataclass(frozen=True)
class Sorted:
    """`content` is the main video with the ads that are stitched into it, and `ads` are the other ads."""

    content: tuple[MediaRequest, ...]
    ads: tuple[tuple[MediaRequest, ...], ...]
    others: int


def segment_requests(requests: Sequence[MediaRequest], hints: Hints) -> list[MediaRequest]:
    """The requests for picture or sound. An ad's segments need not last as long as the content's."""
    found = []
    for request in requests:
        place = request.place
        if place.duration_s is None and place.number is not None and not place.ad:
            request = replace(request, place=replace(place, duration_s=hints.segment_s))
        if place.kind in ("video", "audio", None):
            found.append(request)
    return found


def sort_requests(requests: Sequence[MediaRequest]) -> Sorted:
    """The main video is the one with the most bytes, of those that could be told apart."""
    videos: dict[tuple[str, bool], list[MediaRequest]] = defaultdict(list)
    ads: dict[str, list[MediaRequest]] = defaultdict(list)
    for request in requests:
        place = request.place
        if place.ad and not place.stitched:
            ads[place.video].append(request)
        else:
            videos[place.video, place.matched_by != "nothing"].append(request)
    main = max(videos, key=lambda key: (key[1], sum(r.bytes or 0 for r in videos[key])), default=("", False))
    content = videos.pop(main, [])
    return Sorted(tuple(content), tuple(map(tuple, ads.values())), sum(map(len, videos.values())))


def tracks(requests: Sequence[MediaRequest]) -> tuple[list[Span], list[Span]] | None:
    """Picture and sound, or None where it is unknown what a download holds, or for how long it plays."""
    untold = Counter(request.place.stream for request in requests if request.place.kind is None)
    # A lone stream must be the picture. Of several, any may be the sound.
    if len(untold) > 1 or (untold and any(request.place.kind == "video" for request in requests)):
        return None
    anchored = any(request.place.start_s is not None for request in requests)
    pictures = _spans([request for request in requests if request.place.kind != "audio"], anchored=anchored)
    sounds = _spans([request for request in requests if request.place.kind == "audio"], anchored=anchored)
    if pictures is None or sounds is None:
        return None
    if any(request.place.live for request in requests):
        spans = _after_restarts([*pictures, *sounds])
        pictures = [span for span in spans if span.request.place.kind != "audio"]
        sounds = [span for span in spans if span.request.place.kind == "audio"]
    return _bridged(pictures), _bridged(sounds)


def _after_restarts(spans: Sequence[Span]) -> list[Span]:
    """Move the segments of a live stream that began to count anew behind those that came before."""
    playhead, shifts_s, moved = Playhead(), [0.0], []
    for start_s, end_s, request in sorted(spans, key=lambda span: span.request.started_s):
        behind_s = playhead.position_s(request.started_s) - _RESTART_SEGMENTS * max(end_s - start_s, 2)
        if end_s + shifts_s[-1] < behind_s and request.complete:
            shifts_s.append(playhead.buffered_s - start_s)
        # One track may still be on the old count when the other has the new one.
        shift_s = min(shifts_s[-2:], key=lambda each_s: abs(start_s + each_s - playhead.buffered_s))
        moved.append(Span(start_s + shift_s, end_s + shift_s, request))
        if request.complete and request.place.kind != "audio":
            playhead.add(start_s + shift_s, end_s + shift_s, request.ended_s)
    return moved


def _spans(requests: Sequence[MediaRequest], *, anchored: bool) -> list[Span] | None:
    starts_s = _starts_by_number(requests, anchored=anchored)
    spans = []
    for request in requests:
        place = request.place
        start_s = place.start_s
        if start_s is None and place.number in starts_s:
            start_s = starts_s[place.number] + place.offset_s
        if start_s is not None and not place.whole_file and (place.duration_s or not request.complete):
            spans.append(Span(start_s, start_s + (place.duration_s or _ROUNDING_S), request))
        elif request.complete:
            return None
    return spans


def _starts_by_number(requests: Sequence[MediaRequest], *, anchored: bool) -> dict[int | None, float]:
    """Lays numbered segments end to end. A number that was not fetched counts as a typical segment."""
    lengths_s: dict[int, float] = defaultdict(float)
    for place in (request.place for request in requests):
        if place.number is not None:
            lengths_s[place.number] = max(lengths_s[place.number], place.offset_s + (place.duration_s or 0))
    if not any(lengths_s.values()):
        return {}
    typical_s = median(filter(None, lengths_s.values()))
    starts_s: dict[int | None, float] = {}
    position_s, expected = 0.0, 0 if anchored else min(lengths_s)
    for number in sorted(lengths_s):
        starts_s[number] = position_s = position_s + (number - expected) * typical_s
        position_s, expected = position_s + (lengths_s[number] or typical_s), number + 1
    return starts_s


def _bridged(spans: list[Span]) -> list[Span]:
    """Closes the holes that only come of rounding, or of placing a download by its share of a file."""
    spans = sorted(spans, key=lambda span: span.start_s)
    furthest = None
    for at, span in enumerate(spans):
        if not span.request.complete:
            continue
        if furthest is not None and (before := spans[furthest]).end_s < span.start_s:
            rough = before.request.place.by_share or span.request.place.by_share
            switch = before.request.place.stream != span.request.place.stream
            if span.start_s - before.end_s < _ROUNDING_S or (rough and switch):
                spans[furthest] = before._replace(end_s=span.start_s)
        if furthest is None or span.end_s > spans[furthest].end_s:
            furthest = at
    return spans
