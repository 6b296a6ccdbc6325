"""Finds the ad breaks that an HLS media playlist marks, with cue tags or with date ranges."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from math import inf

from collector.media.manifests import scte35
from collector.media.manifests.model import MAX_AD_MARKS, AdBreak, Cue, ListedSegment, ManifestError

# A live window that opens in a break may show only the cue that ends it. No break is longer than this.
_MAX_LEAD_IN_S = 300
_SECONDS = r"\d{1,9}(?:\.\d*)?"

Attributes = Mapping[str, str]


def read_cue(tag: str, value: str, attributes: Attributes, number: int) -> Cue | None:
    """Return what a tag before segment `number` says of an ad break, or None if it is no cue."""
    given = {name.upper(): text.upper() for name, text in attributes.items()}
    duration_s = _seconds(given.get("DURATION"))
    elapsed_s = _seconds(given.get("ELAPSEDTIME") or given.get("ELAPSED"))
    # Without attributes, the value is `elapsed/duration`, or the duration of a break that starts.
    bare = re.match(rf'"?(?:({_SECONDS})\s*/\s*)?({_SECONDS})', value)
    if bare and (bare[1] or tag == "EXT-X-CUE-OUT"):
        elapsed_s, duration_s = _seconds(bare[1]), float(bare[2])
    says = tag.removeprefix("EXT-X-CUE-")
    if tag == "EXT-X-CUE":
        says = {"SPLICEOUT": "OUT", "SPLICEIN": "IN"}.get(given.get("TYPE", ""), "")
    elif tag == "EXT-X-SCTE35" and given.get("CUE-IN") == "YES" and "CUE-OUT" not in given:
        says = "IN"
    elif tag == "EXT-X-SCTE35":
        says = {"YES": "OUT", "CONT": "OUT-CONT"}.get(given.get("CUE-OUT", ""), "")
    left_s = None if duration_s is None else duration_s - (elapsed_s or 0)
    if says == "OUT":
        return Cue(number, "out", left_s)
    if says in ("OUT-CONT", "SPAN"):
        return Cue(number, "continued", left_s if duration_s and elapsed_s is not None else None)
    return Cue(number, "in") if says == "IN" else None


def cued_numbers(segments: Sequence[ListedSegment], cues: Sequence[Cue]) -> tuple[set[int], float]:
    """Return the numbers of the segments in a break, and the seconds of break left after the last one.

    A break ends at its cue. Without one it ends after its stated length, or else with the playlist.
    """
    changes: dict[int, list[tuple[Cue, bool]]] = {}
    closed = False
    for cue in reversed(cues):
        changes.setdefault(cue.number, []).insert(0, (cue, closed))
        if cue.says != "continued":
            closed = cue.says == "in"
    numbers = set()
    left_s = inf if _opens_in_a_break(segments, cues) else 0.0
    last = segments[-1].number if segments else min(changes, default=0) - 1
    # The number after the last segment is that of the parts that a low-latency playlist ends with.
    for number, duration_s in [*((each.number, each.duration_s or 0) for each in segments), (last + 1, 0)]:
        for cue, closed in changes.get(number, ()):
            if cue.says == "in":
                left_s = 0.0
            elif closed:
                left_s = inf
            elif cue.left_s is not None:
                left_s = cue.left_s
            elif cue.says == "out":
                left_s = inf
            else:
                left_s = max(left_s, duration_s or inf)
        # A stated length is often rounded, so a segment counts if most of it is in the break.
        if left_s > max(duration_s / 2, 0.05):
            numbers.add(number)
        left_s = max(left_s - duration_s, 0.0)
    return numbers, left_s


def dated_breaks(ranges: Iterable[Attributes]) -> list[AdBreak]:
    """Return the breaks that EXT-X-DATERANGE tags mark, in seconds since 1970."""
    merged: dict[object, dict[str, str]] = {}
    returns_s = []
    for index, given in enumerate(ranges):
        # Tags with one ID describe one range. Some packagers put the time of return in the second's start.
        key = given.get("ID", index)
        merged[key] = {**given, **merged.get(key, {})}
        if _is_return(given) and (return_s := read_date(given.get("START-DATE", ""))) is not None:
            returns_s.append(return_s)
    dated = [(s, given) for given in merged.values() if (s := read_date(given.get("START-DATE", "")))]
    starts = [(start_s, given, signal) for start_s, given in dated if (signal := _start_signal(given))]
    if len(starts) + len(returns_s) > MAX_AD_MARKS:
        raise ManifestError(f"it has more than the limit of {MAX_AD_MARKS:,} ad marks")
    breaks = []
    for start_s, given, signal in starts:
        if (duration_s := _seconds(given.get("DURATION"))) is not None:
            end_s = start_s + duration_s
        elif (end_date_s := read_date(given.get("END-DATE", ""))) is not None:
            end_s = end_date_s
        else:
            ends_s = [time_s for time_s in returns_s if time_s > start_s]
            if given.get("END-ON-NEXT") == "YES":
                ends_s += [
                    s for s, other in dated if s > start_s and other.get("CLASS") == given.get("CLASS")
                ]
            planned_s = _seconds(given.get("PLANNED-DURATION", "")) or signal.duration_s
            end_s = min([*ends_s, inf if planned_s is None else start_s + planned_s])
        breaks.append(AdBreak(start_s, end_s))
    return breaks


def is_ad_title(title: str) -> bool:
    """Whether a segment's title is Twitch's mark of an ad: `Amazon`, alone or before `|` and an id."""
    return title.partition("|")[0].strip() == "Amazon"


def read_date(text: str) -> float | None:
    """Return an ISO 8601 time as seconds since 1970. Dates are only compared, so no zone means UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _opens_in_a_break(segments: Sequence[ListedSegment], cues: Sequence[Cue]) -> bool:
    if not cues or cues[0].says == "out" or not segments or segments[0].number <= 1:
        return False
    lead_in_s = sum(each.duration_s or 0 for each in segments if each.number < cues[0].number)
    return cues[0].says == "in" and lead_in_s <= _MAX_LEAD_IN_S


def _start_signal(given: Attributes) -> scte35.Signal | None:
    if given.get("CLASS") == "twitch-stitched-ad" or given.get("ID", "").startswith("stitched-ad-"):
        return scte35.Signal(starts=True)
    signals = _signals(given.get("SCTE35-OUT") or given.get("SCTE35-CMD", ""))
    if signals is None:  # The attribute's name is all that can be read.
        return scte35.Signal(starts=True) if "SCTE35-OUT" in given else None
    return next((signal for signal in signals if signal.starts), None)


def _is_return(given: Attributes) -> bool:
    commanded = _signals(given.get("SCTE35-CMD", "")) or []
    return "SCTE35-IN" in given or (bool(commanded) and not any(signal.starts for signal in commanded))


def _signals(hexadecimal: str) -> list[scte35.Signal] | None:
    try:
        return scte35.read_binary(bytes.fromhex(hexadecimal.lower().removeprefix("0x")))
    except ValueError:
        return None


def _seconds(text: str | None) -> float | None:
    found = re.match(_SECONDS, text or "")
    return float(found[0]) if found else None
