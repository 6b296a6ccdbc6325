"""Finds the ad breaks that a DASH period's SCTE-35 events mark."""

import base64
import contextlib
from dataclasses import replace
from math import inf
from xml.etree.ElementTree import Element

from collector.media.manifests import scte35
from collector.media.manifests.model import (
    MAX_AD_MARKS,
    AdBreak,
    ManifestError,
    Rendition,
    covered_share,
    positive,
)

# Packagers write a field of all ones, of 32 or 64 bits, for a duration that is not known yet.
_UNKNOWN_DURATIONS = (str(2**32 - 1), str(2**64 - 1))


def ad_breaks(
    period: Element, start_s: float, duration_s: float | None, *, open_ended: bool
) -> list[AdBreak]:
    """Return the period's breaks, on the presentation's timeline. No break outlasts its period.

    A break with neither a length nor a return lasts to the period's end if `open_ended`. Otherwise it
    only marks a place where an ad could be inserted.
    """
    period_end_s = inf if duration_s is None else start_s + duration_s
    signals = _signals(period, start_s)
    breaks = []
    for time_s, signal in signals:
        if not signal.starts:
            continue
        ends_s = [
            other_s
            for other_s, other in signals
            # A return at the very start of a break of known length ends the break before it.
            if other.ends(signal) and (other_s > time_s or (other_s == time_s and not signal.duration_s))
        ]
        if signal.duration_s or (signal.duration_s == 0 and not ends_s):
            ends_s.append(time_s + signal.duration_s)
        if ends_s or open_ended:
            breaks.append(AdBreak(time_s, min([*ends_s, period_end_s])))
    return [each for each in breaks if each.end_s > each.start_s]


def with_ads(rendition: Rendition, breaks: list[AdBreak]) -> Rendition:
    """Mark the segments that lie mostly in a break. A single file must lie in one almost entirely."""
    if not breaks:
        return rendition
    share = 0.95 if rendition.single_file else 0.5
    segments = []
    for segment in rendition.segments:
        duration_s = segment.duration_s
        if duration_s and segment.start_s is not None and rendition.end_s:
            duration_s = min(duration_s, rendition.end_s - segment.start_s)
        segments.append(replace(segment, ad=covered_share(segment.start_s, duration_s, breaks) > share))
    series = rendition.series and replace(rendition.series, ad_breaks=tuple(breaks))
    return replace(rendition, segments=tuple(segments), series=series)


def _signals(period: Element, start_s: float) -> list[tuple[float, scte35.Signal]]:
    signals = []
    for stream in period.findall("EventStream"):
        if not stream.get("schemeIdUri", "").lower().startswith("urn:scte:scte35:"):
            continue
        for event in stream.findall("Event"):
            # Players ignore an event that they cannot read, and play the stream.
            with contextlib.suppress(ManifestError):
                time_s, duration_s = _event_times(event, stream)
                for signal in _event_signals(event):
                    # The message's own length is that of this one signal, and the event's that of them all.
                    if duration_s and not signal.duration_s:
                        signal = replace(signal, duration_s=duration_s)
                    signals.append((start_s + time_s, signal))
    if len(signals) > MAX_AD_MARKS:
        raise ManifestError(f"a period has more than the limit of {MAX_AD_MARKS:,} ad marks")
    return signals


def _event_times(event: Element, stream: Element) -> tuple[float, float | None]:
    """Return the event's start within its period, and its duration if it has one."""
    timescale = positive(stream.get("timescale"), "timescale") or 1
    origin = positive(stream.get("presentationTimeOffset"), "presentationTimeOffset") or 0
    tick = positive(event.get("presentationTime"), "presentationTime") or 0
    duration = event.get("duration")
    ticks = None if duration in _UNKNOWN_DURATIONS else positive(duration, "duration")
    return (tick - origin) / timescale, ticks and ticks / timescale


def _event_signals(event: Element) -> list[scte35.Signal]:
    binaries = [each.text for each in event.iter() if each.tag.lower() == "binary"]
    encoded = next(filter(None, [*binaries, event.get("messageData"), (event.text or "").strip()]), None)
    if encoded is None:
        return scte35.read_xml(event)
    try:
        return scte35.read_binary(base64.b64decode(encoded)) or []
    except ValueError:
        return []
