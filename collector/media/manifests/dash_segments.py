"""The segments of a DASH representation: by template, by list, or as a single file."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import NamedTuple
from urllib.parse import urljoin
from xml.etree.ElementTree import Element

from collector.media.manifests.model import (
    ByteRange,
    ListedSegment,
    ManifestError,
    Rendition,
    Resource,
    SegmentLimit,
    Series,
    fill,
    whole,
)

_SCHEMES = ("SegmentTemplate", "SegmentList", "SegmentBase")


@dataclass(frozen=True)
class Scope:
    """What a representation inherits: `levels` are its period, its adaptation set and itself."""

    levels: tuple[Element, Element, Element]
    base: str
    start_s: float | None
    duration_s: float | None


class _Run(NamedTuple):
    """`repeats` segments of `ticks` each from `tick` on. None repeats for as long as the stream lasts."""

    tick: int
    ticks: int
    repeats: int | None


class _Scheme:
    """The innermost way of addressing segments, with what it inherits from those of its kind above it."""

    def __init__(self, scope: Scope) -> None:
        named = (child.tag for level in reversed(scope.levels) for child in level if child.tag in _SCHEMES)
        self.name = next(named, "SegmentBase")
        self._elements = [found for level in scope.levels for found in level.findall(self.name)]
        self.given = {name: value for element in self._elements for name, value in element.attrib.items()}
        self.timescale = self.number("timescale", 1) or 1
        self.origin = self.number("presentationTimeOffset", 0)

    def number(self, name: str, default: int) -> int:
        return whole(self.given.get(name, str(default)), name)

    def children(self, path: str) -> list[Element]:
        return next(filter(None, (element.findall(path) for element in reversed(self._elements))), [])


def with_segments(rendition: Rendition, scope: Scope, budget: SegmentLimit) -> Rendition:
    scheme = _Scheme(scope)
    budget.spend(1, scope.base)

    def address(template: str) -> str:
        bandwidth = scope.levels[-1].get("bandwidth", "").strip()
        budget.spend(0, template + rendition.name)
        return urljoin(scope.base, fill(template, RepresentationID=rendition.name, Bandwidth=bandwidth))

    header = None
    if "initialization" in scheme.given:
        header = Resource(fill(address(scheme.given["initialization"]), Number=0))
    for element in scheme.children("Initialization"):
        header = _resource(scope.base, element.get("sourceURL"), element.get("range"))
    if scheme.name == "SegmentBase":
        if index := _resource(scope.base, None, scheme.given.get("indexRange")).range:
            header = Resource(scope.base, ByteRange(0, index.end))
        whole_file = ListedSegment(Resource(scope.base), 1, scope.start_s, scope.duration_s, header)
        return replace(rendition, segments=(whole_file,), single_file=True)

    listed = scheme.children("SegmentURL")
    template = address(scheme.given.get("media", ""))
    first = scheme.number("startNumber", 1)
    runs = _runs(scheme, scope.duration_s, len(listed) if scheme.name == "SegmentList" else None)
    budget.spend(sum(run.repeats or 0 for run in runs), template)
    segments: list[ListedSegment] = []
    series = None
    for tick, ticks, repeats in runs:
        offset_s = (tick - scheme.origin) / scheme.timescale
        start_s = (scope.start_s or 0.0) + offset_s
        run = Series(template, first + len(segments), tick, ticks, scheme.timescale, start_s, header)
        series = run if repeats is None else None
        segments += map(run.segment, range(repeats or 0))
    if scheme.name == "SegmentList":
        resources = (_resource(scope.base, each.get("media"), each.get("mediaRange")) for each in listed)
        segments = [replace(timed, media=media) for timed, media in zip(segments, resources, strict=False)]
    if scope.start_s is not None and scope.duration_s and not scheme.children("SegmentTimeline"):
        rendition = replace(rendition, end_s=scope.start_s + scope.duration_s)
    if scope.start_s is None or not all(run.ticks for run in runs):
        segments = [replace(each, start_s=None, duration_s=each.duration_s or None) for each in segments]
    return replace(rendition, segments=tuple(segments), series=series)


def _runs(scheme: _Scheme, duration_s: float | None, listed: int | None) -> list[_Run]:
    end = None if duration_s is None else scheme.origin + duration_s * scheme.timescale
    entries = scheme.children("SegmentTimeline/S")
    if not entries:
        ticks = scheme.number("duration", 0)
        if listed is not None and ticks >= 0:
            return [_Run(scheme.origin, ticks, listed)]
        if scheme.children("SegmentTimeline"):  # a live period that is announced, and still empty
            return []
        repeats = _repeats(scheme.origin, ticks, end)
        if "endNumber" in scheme.given:
            repeats = max(scheme.number("endNumber", 0) - scheme.number("startNumber", 1) + 1, 0)
        return [_Run(scheme.origin, ticks, repeats)]
    runs, tick = [], 0
    for entry, following in pairwise([*entries, Element("S")]):
        tick, ticks = whole(entry.get("t", str(tick)), "S@t"), whole(entry.get("d", "0"), "S@d")
        until = whole(following.attrib["t"], "S@t") if "t" in following.attrib else end
        fitting, more = _repeats(tick, ticks, until), whole(entry.get("r", "0"), "S@r")
        runs.append(_Run(tick, ticks, more + 1 if more >= 0 else fitting))
        tick += ticks * (runs[-1].repeats or 0)
    return runs


def _repeats(tick: int, ticks: int, until: float | None) -> int | None:
    if ticks <= 0:
        raise ManifestError(f"a segment's duration must be above 0, not {ticks}")
    return None if until is None else max(ceil((until - tick) / ticks - 1e-6), 0)


def _resource(base: str, url: str | None, byte_range: str | None) -> Resource:
    url = urljoin(base, (url or "").strip())
    if not byte_range:
        return Resource(url)
    first, _, last = byte_range.partition("-")
    offset = whole(first, "byte range")
    return Resource(url, ByteRange(offset, whole(last, "byte range") - offset + 1))
