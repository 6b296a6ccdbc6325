"""Finds the ad breaks that a DASH period marks with SCTE-35 events, the broadcast standard for ad cues.

A "return" is a signal that ends a break and returns to the content.
"""

import base64
import contextlib
from dataclasses import replace
from math import inf
from xml.etree.ElementTree import Element

from collector.media.manifests import scte35
from collector.media.manifests.model import MAX_AD_MARKS, AdBreak, ManifestError, Rendition, covered_share
from collector.media.manifests.values import parse_positive

# Packagers write a field of all ones, of 32 or 64 bits, for a duration that is not known yet.
_UNKNOWN_DURATIONS = (str(2**32 - 1), str(2**64 - 1))


def ad_breaks(
    period: Element, start_s: float, duration_s: float | None, *, open_ended: bool
) -> list[AdBreak]:
    """Returns the period's breaks, on the presentation's timeline. No break outlasts its period.

    A break with neither a length nor a return lasts to the period's end if `open_ended`. Otherwise it
    only marks a place where an ad could be inserted.
    """
    period_end_s = inf if duration_s is None else start_s + duration_s
    signals = _period_signals(period, start_s)
    breaks = []
    for time_s, signal in signals:
        if not signal.starts:
            continue
        ends_s = _stated_ends_s(time_s, signal, signals)
        if ends_s or open_ended:
            end_s = min([*ends_s, period_end_s])
            if end_s > time_s:
                breaks.append(AdBreak(time_s, end_s))
    return breaks


def with_ads(rendition: Rendition, breaks: list[AdBreak]) -> Rendition:
    """Marks the segments that lie mostly in a break. A single file must lie in one almost entirely."""
    if not breaks:
        return rendition
    min_share = 0.95 if rendition.single_file else 0.5
    segments = []
    for segment in rendition.segments:
        duration_s = segment.duration_s
        if duration_s and segment.start_s is not None and rendition.end_s:
            duration_s = min(duration_s, rendition.end_s - segment.start_s)
        segments.append(replace(segment, ad=covered_share(segment.start_s, duration_s, breaks) > min_share))
    series = replace(rendition.series, ad_breaks=tuple(breaks)) if rendition.series else None
    return replace(rendition, segments=tuple(segments), series=series)


def _stated_ends_s(
    start_s: float, start: scte35.SpliceSignal, signals: list[tuple[float, scte35.SpliceSignal]]
) -> list[float]:
    """Returns the times at which a return to the content, or the break's own length, would end a break."""
    ends_s = []
    for time_s, signal in signals:
        # A return at the very start of a break of known length belongs to the previous break.
        is_later = time_s > start_s or (time_s == start_s and not start.duration_s)
        if is_later and signal.ends(start):
            ends_s.append(time_s)
    if start.duration_s:
        ends_s.append(start_s + start.duration_s)
    elif start.duration_s == 0 and not ends_s:
        ends_s.append(start_s)
    return ends_s


def _period_signals(period: Element, start_s: float) -> list[tuple[float, scte35.SpliceSignal]]:
    """Returns the SCTE-35 signals of a period that begins at `start_s`, each with its time."""
    signals = []
    for stream in period.findall("EventStream"):
        if not stream.get("schemeIdUri", "").lower().startswith("urn:scte:scte35:"):
            continue
        for event in stream.findall("Event"):
            # Players ignore an event that they cannot read, and play the stream.
            with contextlib.suppress(ManifestError):
                time_s, duration_s = _event_times(event, stream)
                for signal in _event_signals(event):
                    # A signal's own duration takes priority, since the event's covers all its signals.
                    if duration_s and not signal.duration_s:
                        signal = replace(signal, duration_s=duration_s)
                    signals.append((start_s + time_s, signal))
    if len(signals) > MAX_AD_MARKS:
        raise ManifestError(f"a period has more than the limit of {MAX_AD_MARKS:,} ad marks")
    return signals


def _event_times(event: Element, stream: Element) -> tuple[float, float | None]:
    """Returns the event's start within its period, and its duration if it has one."""
    timescale = parse_positive(stream.get("timescale"), "timescale") or 1
    origin = parse_positive(stream.get("presentationTimeOffset"), "presentationTimeOffset") or 0
    tick = parse_positive(event.get("presentationTime"), "presentationTime") or 0
    duration = event.get("duration")
    ticks = None if duration in _UNKNOWN_DURATIONS else parse_positive(duration, "duration")
    return (tick - origin) / timescale, ticks / timescale if ticks else None


def _event_signals(event: Element) -> list[scte35.SpliceSignal]:
    """Reads an event's message, which is either base64 in one of three places, or XML."""
    texts = [element.text for element in event.iter() if element.tag.lower() == "binary"]
    texts += [event.get("messageData"), (event.text or "").strip()]
    encoded = next((text for text in texts if text), None)
    if encoded is None:
        return scte35.read_xml(event)
    try:
        return scte35.read_binary(base64.b64decode(encoded)) or []
    except ValueError:
        return []
