"""Finds the ad breaks that an HLS media playlist marks, with cue tags or with date ranges."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from math import inf
from typing import NamedTuple

from collector.media.manifests import scte35
from collector.media.manifests.model import MAX_AD_MARKS, AdBreak, Cue, ListedSegment, ManifestError

# A live playlist that begins within a break may show only the cue that ends the break. The segments before
# that cue count as ads if together they last no longer than this.
_MAX_LEAD_IN_S = 300
# Less than this of a break is a rounding error.
_MIN_BREAK_LEFT_S = 0.05
_SECONDS = r"\d{1,9}(?:\.\d*)?"
# A cue with no attributes has the value `elapsed/duration`, or only the duration of a break that starts.
_BARE_TIMES = re.compile(rf'"?(?:(?P<elapsed>{_SECONDS})\s*/\s*)?(?P<duration>{_SECONDS})')

Attributes = Mapping[str, str]


class _DateRange(NamedTuple):
    """Holds an EXT-X-DATERANGE's start, in seconds since 1970, and its attributes."""

    start_s: float
    attributes: Attributes


def read_cue(tag: str, value: str, attributes: Attributes, number: int) -> Cue | None:
    """Returns what a tag says of an ad break, or None if it is no cue.

    Args:
        tag: The tag's name, without the "#".
        value: Its text after the colon.
        attributes: That text's attributes, if it has any.
        number: The number of the segment after the tag.
    """
    attributes = {name.upper(): text.upper() for name, text in attributes.items()}
    duration_s = _seconds(attributes.get("DURATION"))
    elapsed_s = _seconds(attributes.get("ELAPSEDTIME") or attributes.get("ELAPSED"))
    bare = _BARE_TIMES.match(value)
    if bare and (bare["elapsed"] or tag == "EXT-X-CUE-OUT"):
        elapsed_s, duration_s = _seconds(bare["elapsed"]), float(bare["duration"])
    left_s = None if duration_s is None else duration_s - (elapsed_s or 0)
    match _cue_type(tag, attributes):
        case "OUT":
            return Cue(number, "out", left_s)
        case "OUT-CONT" | "SPAN":
            knows_what_is_left = duration_s and elapsed_s is not None
            return Cue(number, "continued", left_s if knows_what_is_left else None)
        case "IN":
            return Cue(number, "in")
    return None


def cued_numbers(segments: Sequence[ListedSegment], cues: Sequence[Cue]) -> tuple[set[int], float]:
    """Returns the numbers of the segments in a break, and the seconds of break left after the last segment.

    A break ends at its "in" cue. Without one it ends after its stated length, or else with the playlist.
    """
    cues_by_number = defaultdict(list)
    for cue in _without_overruled_lengths(cues):
        cues_by_number[cue.number].append(cue)
    durations_s = [(segment.number, segment.duration_s or 0) for segment in segments]
    # The number after the last segment is that of the parts that a low-latency playlist ends with.
    next_number = segments[-1].number + 1 if segments else min(cues_by_number, default=0)
    durations_s.append((next_number, 0))

    numbers = set()
    left_s = inf if _opens_in_a_break(segments, cues) else 0.0
    for number, duration_s in durations_s:
        for cue in cues_by_number.get(number, ()):
            if cue.kind == "in":
                left_s = 0.0
            elif cue.left_s is not None:
                left_s = cue.left_s
            elif cue.kind == "out":
                left_s = inf
            else:  # The break goes on for this segment at least.
                left_s = max(left_s, duration_s or inf)
        # A stated length is often rounded, so a segment counts if most of it is in the break.
        if left_s > max(duration_s / 2, _MIN_BREAK_LEFT_S):
            numbers.add(number)
        left_s = max(left_s - duration_s, 0.0)
    return numbers, left_s


def dated_breaks(tags: Iterable[Attributes]) -> list[AdBreak]:
    """Returns the breaks that EXT-X-DATERANGE tags mark, in seconds since 1970.

    Raises:
        ManifestError: There are more than `MAX_AD_MARKS` marks.
    """
    by_id: dict[object, dict[str, str]] = {}
    returns_s = []
    for index, attributes in enumerate(tags):
        # Tags with the same ID describe one range. The first tag's attributes take priority, because some
        # packagers give the time of the return to the content as the second tag's START-DATE.
        range_id = attributes.get("ID", index)
        by_id[range_id] = {**attributes, **by_id.get(range_id, {})}
        start_s = read_date(attributes.get("START-DATE", ""))
        if start_s is not None and _is_return(attributes):
            returns_s.append(start_s)

    ranges = []
    for attributes in by_id.values():
        if start_s := read_date(attributes.get("START-DATE", "")):
            ranges.append(_DateRange(start_s, attributes))
    starts = []
    for date_range in ranges:
        if signal := _start_signal(date_range.attributes):
            starts.append((date_range, signal))
    if len(starts) + len(returns_s) > MAX_AD_MARKS:
        raise ManifestError(f"it has more than the limit of {MAX_AD_MARKS:,} ad marks")
    return [
        AdBreak(start.start_s, _break_end_s(start, signal, ranges, returns_s)) for start, signal in starts
    ]


def is_ad_title(title: str) -> bool:
    """Returns whether a segment's title is Twitch's ad mark: `Amazon`, alone or before `|` and an id."""
    return title.partition("|")[0].strip() == "Amazon"


def read_date(text: str) -> float | None:
    """Returns an ISO 8601 time as seconds since 1970. One with no zone is taken to be in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _cue_type(tag: str, attributes: Attributes) -> str:
    """Translates the packagers' cue tags into the endings of the EXT-X-CUE-* family, such as "OUT"."""
    if tag == "EXT-X-CUE":
        return {"SPLICEOUT": "OUT", "SPLICEIN": "IN"}.get(attributes.get("TYPE", ""), "")
    if tag == "EXT-X-SCTE35":
        if attributes.get("CUE-IN") == "YES" and "CUE-OUT" not in attributes:
            return "IN"
        return {"YES": "OUT", "CONT": "OUT-CONT"}.get(attributes.get("CUE-OUT", ""), "")
    return tag.removeprefix("EXT-X-CUE-")


def _without_overruled_lengths(cues: Sequence[Cue]) -> list[Cue]:
    """Sets a break's length to infinity if a later "in" cue closes it, so that only that cue ends it."""
    adjusted = []
    is_closed_later = False
    for cue in reversed(cues):
        adjusted.append(cue._replace(left_s=inf) if is_closed_later else cue)
        if cue.kind != "continued":
            is_closed_later = cue.kind == "in"
    return adjusted[::-1]


def _opens_in_a_break(segments: Sequence[ListedSegment], cues: Sequence[Cue]) -> bool:
    if not cues or cues[0].kind != "in" or not segments or segments[0].number <= 1:
        return False
    lead_in_s = sum(segment.duration_s or 0 for segment in segments if segment.number < cues[0].number)
    return lead_in_s <= _MAX_LEAD_IN_S


def _break_end_s(
    start: _DateRange, signal: scte35.SpliceSignal, ranges: Sequence[_DateRange], returns_s: Sequence[float]
) -> float:
    """Returns the break's stated end, or else the earliest of: a return, the next range, its planned end."""
    start_s, attributes = start
    duration_s = _seconds(attributes.get("DURATION"))
    if duration_s is not None:
        return start_s + duration_s
    end_date_s = read_date(attributes.get("END-DATE", ""))
    if end_date_s is not None:
        return end_date_s
    ends_s = [return_s for return_s in returns_s if return_s > start_s]
    if attributes.get("END-ON-NEXT") == "YES":
        same_class = [other for other in ranges if other.attributes.get("CLASS") == attributes.get("CLASS")]
        ends_s += [other.start_s for other in same_class if other.start_s > start_s]
    planned_s = _seconds(attributes.get("PLANNED-DURATION")) or signal.duration_s
    if planned_s is not None:
        ends_s.append(start_s + planned_s)
    return min(ends_s, default=inf)


def _start_signal(attributes: Attributes) -> scte35.SpliceSignal | None:
    """Returns the signal by which a date range starts an ad break, or None if it starts none."""
    if attributes.get("CLASS") == "twitch-stitched-ad" or attributes.get("ID", "").startswith("stitched-ad-"):
        return scte35.SpliceSignal(starts=True)
    signals = _read_signals(attributes.get("SCTE35-OUT") or attributes.get("SCTE35-CMD", ""))
    if signals is None:  # The message is missing or unreadable, so the attribute's name decides.
        return scte35.SpliceSignal(starts=True) if "SCTE35-OUT" in attributes else None
    return next((signal for signal in signals if signal.starts), None)


def _is_return(attributes: Attributes) -> bool:
    """Returns whether a date range marks the return from an ad break to the content."""
    if "SCTE35-IN" in attributes:
        return True
    signals = _read_signals(attributes.get("SCTE35-CMD", "")) or []
    return bool(signals) and not any(signal.starts for signal in signals)


def _read_signals(hexadecimal: str) -> list[scte35.SpliceSignal] | None:
    try:
        return scte35.read_binary(bytes.fromhex(hexadecimal.lower().removeprefix("0x")))
    except ValueError:
        return None


def _seconds(text: str | None) -> float | None:
    match = re.match(_SECONDS, text or "")
    return float(match[0]) if match else None
