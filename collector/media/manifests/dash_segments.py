"""Lists the segments of a DASH representation, which come by template, by list, or as a single file.

An MPD counts time in ticks, and a representation's `timescale` says how many make a second.
"""

import contextlib
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import NamedTuple
from urllib.parse import urljoin
from xml.etree.ElementTree import Element

from collector.media.manifests.hls_ads import read_date
from collector.media.manifests.model import (
    ByteRange,
    ListedSegment,
    ManifestError,
    Rendition,
    Resource,
    SegmentLimit,
    SegmentSeries,
    SourceClock,
    fill_template,
)
from collector.media.manifests.values import parse_int

_ADDRESSING_TAGS = ("SegmentTemplate", "SegmentList", "SegmentBase")


@dataclass(frozen=True)
class RepresentationContext:
    """Holds a representation with what it inherits. `start_s` and `duration_s` are its period's."""

    period: Element
    adaptation_set: Element
    representation: Element
    base_url: str
    start_s: float | None
    duration_s: float | None


class _SegmentRun(NamedTuple):
    """Describes equal segments in a row. A `segment_count` of None lasts as long as the stream."""

    first_tick: int
    duration_ticks: int
    segment_count: int | None


class _Addressing:
    """Reads the innermost element that addresses segments. It inherits from outer elements of the same tag.

    Attributes:
        tag: One of `_ADDRESSING_TAGS`.
        origin_tick: The tick at which the period starts.
    """

    def __init__(self, context: RepresentationContext) -> None:
        levels = (context.period, context.adaptation_set, context.representation)
        tags = (child.tag for level in reversed(levels) for child in level)
        self.tag = next((tag for tag in tags if tag in _ADDRESSING_TAGS), "SegmentBase")
        self._elements = [element for level in levels for element in level.findall(self.tag)]
        self.attributes: dict[str, str] = {}
        for element in self._elements:
            self.attributes |= element.attrib
        self.timescale = self.number("timescale", 1) or 1
        self.origin_tick = self.number("presentationTimeOffset", 0)

    def number(self, attribute: str, default: int) -> int:
        return parse_int(self.attributes.get(attribute, str(default)), attribute)

    def children(self, path: str) -> list[Element]:
        """Returns the matching children of the innermost element that has any."""
        for element in reversed(self._elements):
            if matches := element.findall(path):
                return matches
        return []


def with_segments(rendition: Rendition, context: RepresentationContext, limit: SegmentLimit) -> Rendition:
    """Returns the rendition with its segments, and with its endless series of them if it is live.

    Raises:
        ManifestError: An attribute is malformed, or `limit` is exceeded.
    """
    addressing = _Addressing(context)
    limit.count(1, context.base_url)
    header = _header(rendition, context, addressing, limit)
    if addressing.tag == "SegmentBase":
        return _as_single_file(rendition, context, addressing, header)

    url_elements = addressing.children("SegmentURL")
    is_list = addressing.tag == "SegmentList"
    template = _template_url(addressing.attributes.get("media", ""), rendition, context, limit)
    first_number = addressing.number("startNumber", 1)
    runs = _runs(addressing, context.duration_s, len(url_elements) if is_list else None)
    limit.count(sum(run.segment_count or 0 for run in runs), template)

    segments: list[ListedSegment] = []
    endless_series = None
    for run in runs:
        series = SegmentSeries(
            url=template,
            first_number=first_number + len(segments),
            first_tick=run.first_tick,
            duration_ticks=run.duration_ticks,
            timescale=addressing.timescale,
            start_s=(context.start_s or 0.0)
            + (run.first_tick - addressing.origin_tick) / addressing.timescale,
            header=header,
        )
        endless_series = series if run.segment_count is None else None
        segments += [series.segment(index) for index in range(run.segment_count or 0)]
    if is_list:
        segments = [
            replace(segment, media=_resource(context, element.get("media"), element.get("mediaRange")))
            for segment, element in zip(segments, url_elements, strict=False)
        ]

    # Without a timeline, durations are nominal, and the last segment really ends with the period.
    if context.start_s is not None and context.duration_s and not addressing.children("SegmentTimeline"):
        rendition = replace(rendition, end_s=context.start_s + context.duration_s)
    starts_are_known = context.start_s is not None and all(run.duration_ticks for run in runs)
    if not starts_are_known:
        segments = [
            replace(segment, start_s=None, duration_s=segment.duration_s or None) for segment in segments
        ]
    return replace(rendition, segments=tuple(segments), series=endless_series)


def source_clock(context: RepresentationContext, available_from: str) -> SourceClock | None:
    """Returns the clock of a live representation, or None if the MPD gives none.

    A ProducerReferenceTime gives the date at which one timestamp was captured or encoded. Without one, the
    stream is taken to have begun at `available_from`, the MPD's availabilityStartTime.
    """
    if context.start_s is None:
        return None
    addressing = _Addressing(context)
    shift_s = context.start_s - addressing.origin_tick / addressing.timescale
    for level in (context.representation, context.adaptation_set):
        for reference in level.findall("ProducerReferenceTime"):
            date_s = read_date(reference.get("wallClockTime", "").strip())
            if date_s is None or reference.get("type") == "application":
                continue
            with contextlib.suppress(ManifestError):  # Players go on without it.
                tick = parse_int(reference.get("presentationTime", ""), "presentationTime")
                media_zero_s = date_s - tick / addressing.timescale
                return SourceClock(media_zero_s - shift_s, media_zero_s)
    stream_zero_s = read_date(available_from.strip())
    return None if stream_zero_s is None else SourceClock(stream_zero_s, stream_zero_s + shift_s)


def _header(
    rendition: Rendition, context: RepresentationContext, addressing: _Addressing, limit: SegmentLimit
) -> Resource | None:
    """Returns the initialization segment, which an attribute or a child element may name."""
    header = None
    if "initialization" in addressing.attributes:
        template = _template_url(addressing.attributes["initialization"], rendition, context, limit)
        header = Resource(fill_template(template, Number=0))
    for element in addressing.children("Initialization"):
        header = _resource(context, element.get("sourceURL"), element.get("range"))
    return header


def _as_single_file(
    rendition: Rendition, context: RepresentationContext, addressing: _Addressing, header: Resource | None
) -> Rendition:
    index_range = _resource(context, None, addressing.attributes.get("indexRange")).range
    if index_range:
        header = Resource(context.base_url, ByteRange(0, index_range.end))
    whole_file = ListedSegment(Resource(context.base_url), 1, context.start_s, context.duration_s, header)
    return replace(rendition, segments=(whole_file,), single_file=True)


def _template_url(
    template: str, rendition: Rendition, context: RepresentationContext, limit: SegmentLimit
) -> str:
    """Makes a template absolute, and fills in all but each segment's own number and time."""
    limit.check_url(template + rendition.name)
    bandwidth = context.representation.get("bandwidth", "").strip()
    return urljoin(
        context.base_url, fill_template(template, RepresentationID=rendition.name, Bandwidth=bandwidth)
    )


def _runs(addressing: _Addressing, period_s: float | None, list_length: int | None) -> list[_SegmentRun]:
    """Returns the segments' times. `list_length` counts a SegmentList's URLs, and is None otherwise."""
    origin_tick = addressing.origin_tick
    end_tick = None if period_s is None else origin_tick + period_s * addressing.timescale
    if entries := addressing.children("SegmentTimeline/S"):
        return _timeline_runs(entries, end_tick)
    duration_ticks = addressing.number("duration", 0)
    if list_length is not None and duration_ticks >= 0:
        return [_SegmentRun(origin_tick, duration_ticks, list_length)]
    if addressing.children("SegmentTimeline"):  # A live period is announced, but has no segments yet.
        return []
    count = _count_until(origin_tick, duration_ticks, end_tick)
    if "endNumber" in addressing.attributes:
        count = max(addressing.number("endNumber", 0) - addressing.number("startNumber", 1) + 1, 0)
    return [_SegmentRun(origin_tick, duration_ticks, count)]


def _timeline_runs(entries: list[Element], end_tick: float | None) -> list[_SegmentRun]:
    """Reads a timeline's S elements: `t` is a start, `d` a duration, and `r` a count of repeats.

    A negative `r` repeats up to the next element's start, or else to the period's end.
    """
    runs = []
    tick = 0
    for entry, next_entry in pairwise([*entries, Element("S")]):
        tick = parse_int(entry.get("t", str(tick)), "S@t")
        duration_ticks = parse_int(entry.get("d", "0"), "S@d")
        until_tick = parse_int(next_entry.attrib["t"], "S@t") if "t" in next_entry.attrib else end_tick
        count = _count_until(tick, duration_ticks, until_tick)
        repeats = parse_int(entry.get("r", "0"), "S@r")
        if repeats >= 0:
            count = repeats + 1
        runs.append(_SegmentRun(tick, duration_ticks, count))
        tick += duration_ticks * (count or 0)
    return runs


def _count_until(first_tick: int, duration_ticks: int, end_tick: float | None) -> int | None:
    """Returns how many segments it takes to reach `end_tick`, or None if there is no end."""
    if duration_ticks <= 0:
        raise ManifestError(f"a segment's duration must be above 0, not {duration_ticks}")
    if end_tick is None:
        return None
    # A rounding error must not add a segment.
    return max(ceil((end_tick - first_tick) / duration_ticks - 1e-6), 0)


def _resource(context: RepresentationContext, url: str | None, byte_range: str | None) -> Resource:
    url = urljoin(context.base_url, (url or "").strip())
    if not byte_range:
        return Resource(url)
    first, _, last = byte_range.partition("-")
    offset = parse_int(first, "byte range")
    return Resource(url, ByteRange(offset, parse_int(last, "byte range") - offset + 1))
