"""DASH manifests (ISO/IEC 23009-1): periods and representations."""

import re
from dataclasses import replace
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from collector.media.manifests.codecs import codec_name, kind_of, split_codecs
from collector.media.manifests.dash_ads import ad_breaks, with_ads
from collector.media.manifests.dash_segments import Scope, with_segments
from collector.media.manifests.model import (
    Kind,
    Manifest,
    ManifestError,
    Rendition,
    SegmentLimit,
    positive,
    whole,
)

MAX_REPRESENTATIONS = 5000

_UNITS_S = (365 * 86400, 30 * 86400, 86400, 3600, 60, 1)
_DURATION = re.compile("P{}{}{}(?:T{}{}{})?".format(*(rf"(?:(\d{{1,12}}(?:\.\d*)?){u})?" for u in "YMDHMS")))
_KINDS: dict[str, Kind] = {"video": "video", "audio": "audio", "text": "text", "image": "image"}


def read_dash(text: str, url: str) -> Manifest:
    root = _parse(text)
    if sum(1 for _ in root.iter("Representation")) > MAX_REPRESENTATIONS:
        raise ManifestError(f"it has more than the limit of {MAX_REPRESENTATIONS:,} representations")
    live = root.get("type") == "dynamic"
    duration_s = _seconds(root, "mediaPresentationDuration")
    periods = root.findall("Period")
    budget = SegmentLimit()
    renditions = []
    for at, (period, span) in enumerate(zip(periods, _spans(periods, duration_s), strict=True)):
        breaks = ad_breaks(period, span[0] or 0.0, span[1], open_ended=live or len(periods) > 1)
        for group_at, group in enumerate(period.findall("AdaptationSet")):
            for own_at, own in enumerate(group.findall("Representation")):
                base = url
                for level in (root, period, group, own):
                    base = urljoin(base, level.findtext("BaseURL", "").strip())
                rendition = replace(_rendition(group, own), position=(at, group_at, own_at))
                rendition = with_segments(rendition, Scope((period, group, own), base, *span), budget)
                budget.spend(len(rendition.segments) * len(breaks) // 100, "")
                renditions.append(with_ads(rendition, breaks))
    if not renditions:
        raise ManifestError("the MPD has no representation")
    remote = sum(any(name.endswith("}href") for name in period.attrib) for period in periods)
    notes = (f"Remote periods, which are never fetched: {remote}.",) if remote else ()
    return Manifest("dash", url, tuple(renditions), live, duration_s, notes=notes)


def _parse(text: str) -> Element:
    try:
        root = fromstring(text)
    except DefusedXmlException as error:
        raise ManifestError("it declares XML entities, which are never expanded") from error
    except ParseError as error:
        raise ManifestError(f"the XML is cut short or malformed: {error}") from error
    for element in root.iter():  # YouTube writes the namespace in capitals, and some leave it out
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "MPD":
        raise ManifestError("it is XML, but not an MPD")
    return root


def _seconds(element: Element, name: str) -> float | None:
    if (text := element.get(name)) is None:
        return None
    if not (found := _DURATION.fullmatch(text.strip())):
        raise ManifestError(f"its {name} must be like PT1M30S, not {text[:40]!r}")
    return sum(float(amount or 0) * unit_s for amount, unit_s in zip(found.groups(), _UNITS_S, strict=True))


def _spans(periods: list[Element], total_s: float | None) -> list[tuple[float | None, float | None]]:
    """Each period's start and duration. Either may have to come from a neighbour."""
    durations_s = [_seconds(period, "duration") for period in periods]
    edges_s = [*(_seconds(period, "start") for period in periods), total_s]
    edges_s[0] = edges_s[0] or 0.0
    for at, duration_s in enumerate(durations_s):
        if edges_s[at + 1] is None and duration_s is not None and (start_s := edges_s[at]) is not None:
            edges_s[at + 1] = start_s + duration_s
    for at in reversed(range(len(periods))):
        start_s, duration_s, end_s = edges_s[at], durations_s[at], edges_s[at + 1]
        if end_s is not None and start_s is None and duration_s is not None:
            edges_s[at] = end_s - duration_s
        elif end_s is not None and start_s is not None and duration_s is None:
            durations_s[at] = end_s - start_s if end_s > start_s else None
    return list(zip(edges_s, durations_s, strict=False))


def _rendition(group: Element, own: Element) -> Rendition:
    given = group.attrib | own.attrib
    codecs = split_codecs(given.get("codecs"))
    kind = _KINDS.get(given.get("contentType") or given.get("mimeType", "").partition("/")[0])
    kind = kind or kind_of(codecs) or ("video" if "height" in given else "text")
    properties = [*group.findall("EssentialProperty"), *own.findall("EssentialProperty")]
    trick_mode = any("trickmode" in each.get("schemeIdUri", "") for each in properties)
    bandwidth = positive(given.get("bandwidth"), "bandwidth")
    return Rendition(
        name=own.get("id", ""),
        kind="image" if trick_mode else kind,
        bandwidth_kbps=bandwidth and bandwidth / 1000,
        width=whole(given.get("width", "0"), "width") or None,
        height=whole(given.get("height", "0"), "height") or None,
        fps=positive(given.get("frameRate"), "frameRate"),
        codecs=codecs,
        muxed=kind == "video" and bool(codec_name(codecs, "audio")),
    )
