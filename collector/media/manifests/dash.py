"""Reads a DASH manifest, an MPD (ISO/IEC 23009-1).

An MPD has periods in sequence. Each has adaptation sets, such as its video and its audio, and each of those
has a representation for every quality. Each representation becomes one `Rendition`.
"""

import re
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from collector.media.manifests.dash_ads import ad_breaks, with_ads
from collector.media.manifests.dash_segments import RepresentationContext, source_clock, with_segments
from collector.media.manifests.model import Manifest, ManifestError, Rendition, RenditionKind, SegmentLimit
from collector.media.manifests.values import codec_name, kind_of, parse_int, parse_positive, split_codecs

MAX_REPRESENTATIONS = 5000

# An ISO 8601 duration has years, months and days, and after the T it has hours, minutes and seconds.
_AMOUNT = r"(\d{1,12}(?:\.\d*)?)"
_DURATION = re.compile(
    rf"P(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?"
)
_UNITS_S = (365 * 86400, 30 * 86400, 86400, 3600, 60, 1)
_KINDS: dict[str, RenditionKind] = {"video": "video", "audio": "audio", "text": "text", "image": "image"}


class _PeriodTimes(NamedTuple):
    """Holds a period's start and duration, as far as the MPD tells them."""

    start_s: float | None
    duration_s: float | None


def read_dash(text: str, url: str) -> Manifest:
    """Reads an MPD, and resolves the URLs in it against `url`.

    Raises:
        ManifestError: It is malformed, has no representation, or exceeds a limit.
    """
    root = _parse_xml(text)
    if sum(1 for _ in root.iter("Representation")) > MAX_REPRESENTATIONS:
        raise ManifestError(f"it has more than the limit of {MAX_REPRESENTATIONS:,} representations")
    live = root.get("type") == "dynamic"
    duration_s = _duration_s(root, "mediaPresentationDuration")
    periods = root.findall("Period")
    limit = SegmentLimit()
    renditions = []
    for period_index, times in enumerate(_period_times(periods, duration_s)):
        period = periods[period_index]
        breaks = ad_breaks(
            period, times.start_s or 0.0, times.duration_s, open_ended=live or len(periods) > 1
        )
        for set_index, adaptation_set in enumerate(period.findall("AdaptationSet")):
            for index, representation in enumerate(adaptation_set.findall("Representation")):
                base_url = _base_url(url, root, period, adaptation_set, representation)
                context = RepresentationContext(period, adaptation_set, representation, base_url, *times)
                rendition = _read_rendition(adaptation_set, representation)
                rendition = replace(rendition, position=(period_index, set_index, index))
                rendition = with_segments(rendition, context, limit)
                if live:
                    clock = source_clock(context, root.get("availabilityStartTime", ""))
                    rendition = replace(rendition, clock=clock)
                limit.count_ad_checks(len(rendition.segments), len(breaks))
                renditions.append(with_ads(rendition, breaks))
    if not renditions:
        raise ManifestError("the MPD has no representation")
    remote_periods = [period for period in periods if _is_remote(period)]
    notes = (f"Remote periods, which are never fetched: {len(remote_periods)}.",) if remote_periods else ()
    return Manifest("dash", url, tuple(renditions), live, duration_s, notes=notes)


def _parse_xml(text: str) -> Element:
    try:
        root = fromstring(text)
    except DefusedXmlException as error:
        raise ManifestError("it declares XML entities, which are never expanded") from error
    except ParseError as error:
        raise ManifestError(f"the XML is cut short or malformed: {error}") from error
    # The namespace is dropped from all tags, because YouTube writes it in capitals and some leave it out.
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "MPD":
        raise ManifestError("it is XML, but not an MPD")
    return root


def _is_remote(period: Element) -> bool:
    """Returns whether a period has an `xlink:href`, which names the document that holds its content."""
    return any(name.endswith("}href") for name in period.attrib)


def _base_url(url: str, *levels: Element) -> str:
    for level in levels:
        url = urljoin(url, level.findtext("BaseURL", "").strip())
    return url


def _duration_s(element: Element, attribute: str) -> float | None:
    text = element.get(attribute)
    if text is None:
        return None
    match = _DURATION.fullmatch(text.strip())
    if not match:
        raise ManifestError(f"its {attribute} must be like PT1M30S, not {text[:40]!r}")
    return sum(float(amount or 0) * unit_s for amount, unit_s in zip(match.groups(), _UNITS_S, strict=True))


def _period_times(periods: list[Element], total_s: float | None) -> list[_PeriodTimes]:
    """Returns each period's start and duration. Either may have to come from a neighbour."""
    durations_s = [_duration_s(period, "duration") for period in periods]
    # Period i lasts from edge i to edge i + 1.
    edges_s = [*(_duration_s(period, "start") for period in periods), total_s]
    edges_s[0] = edges_s[0] or 0.0
    # Forwards, a start and a duration give the next start.
    for index, duration_s in enumerate(durations_s):
        start_s = edges_s[index]
        if edges_s[index + 1] is None and start_s is not None and duration_s is not None:
            edges_s[index + 1] = start_s + duration_s
    # Backwards, an end gives the start or the duration, whichever is missing.
    for index in reversed(range(len(periods))):
        start_s, duration_s, end_s = edges_s[index], durations_s[index], edges_s[index + 1]
        if end_s is None:
            continue
        if start_s is None and duration_s is not None:
            edges_s[index] = end_s - duration_s
        elif duration_s is None and start_s is not None and end_s > start_s:
            durations_s[index] = end_s - start_s
    return [_PeriodTimes(edges_s[index], durations_s[index]) for index in range(len(periods))]


def _read_rendition(adaptation_set: Element, representation: Element) -> Rendition:
    attributes = adaptation_set.attrib | representation.attrib
    codecs = split_codecs(attributes.get("codecs"))
    content_type = attributes.get("contentType") or attributes.get("mimeType", "").partition("/")[0]
    kind = _KINDS.get(content_type) or kind_of(codecs)
    if kind is None:
        kind = "video" if "height" in attributes else "text"
    properties = [*adaptation_set.findall("EssentialProperty"), *representation.findall("EssentialProperty")]
    # A trick-mode track has a few frames for fast seeking, and is never played as the video.
    is_trick_mode = any("trickmode" in element.get("schemeIdUri", "") for element in properties)
    bandwidth = parse_positive(attributes.get("bandwidth"), "bandwidth")
    return Rendition(
        name=representation.get("id", ""),
        kind="image" if is_trick_mode else kind,
        bandwidth_kbps=bandwidth / 1000 if bandwidth else None,
        width=parse_int(attributes.get("width", "0"), "width") or None,
        height=parse_int(attributes.get("height", "0"), "height") or None,
        fps=parse_positive(attributes.get("frameRate"), "frameRate"),
        codecs=codecs,
        muxed=kind == "video" and bool(codec_name(codecs, "audio")),
    )
