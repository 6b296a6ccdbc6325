"""Durations, moments and time zones, as people type them."""

import difflib
import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from storage.errors import InputError

_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
# No capital M, which could mean months.
_PART = re.compile(r"\s*(\d{1,7}(?:\.\d{1,6})?)\s*((?i:w(?:eeks?)?|d(?:ays?)?|h(?:(?:ou)?rs?)?|min(?:ute)?s?|s(?:ec(?:ond)?s?)?)|m)(?![A-Za-z])")  # fmt: skip  # noqa: E501
_LONGEST = timedelta(days=36_500)


def parse_duration(text: str) -> timedelta:
    """Such as 90s, 10m, 1h30m or 7 days."""
    if not text.strip() or _PART.sub("", text).strip():
        raise InputError(f"{text!r} is not a duration such as 90s, 10m, 1h30m or 7d")
    seconds = sum(float(number) * _UNITS[unit[0].lower()] for number, unit in _PART.findall(text))
    if seconds > _LONGEST.total_seconds():
        raise InputError(f"{text!r} is over the limit of 100 years")
    return timedelta(seconds=seconds)


def duration_text(seconds: float) -> str:
    """In its two largest units, in a form that `parse_duration` reads."""
    left = round(seconds)
    parts: list[str] = []
    for unit in "dhms":
        count, left = divmod(left, _UNITS[unit])
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def parse_moment(given: str | date | timedelta, zone: tzinfo = UTC, *, day_ends: bool = False) -> datetime:
    """An ISO date or time, or how long ago. A bare date is that day's start, or its end with `day_ends`."""
    moment = given if isinstance(given, date | timedelta) else _read(str(given).strip())
    try:
        if isinstance(moment, timedelta):
            return datetime.now(UTC) - moment
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment + timedelta(days=day_ends), time())
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except OverflowError:
        raise InputError(f"{given} is outside the years 1 to 9999") from None


def parse_zone(name: str) -> ZoneInfo:
    zones = {zone.lower(): zone for zone in available_timezones()}
    wanted = name.strip().lower().replace(" ", "_")
    if wanted in zones:
        return ZoneInfo(zones[wanted])
    near = [zone for zone in sorted(zones) if zone.endswith(f"/{wanted}")]
    near = near or difflib.get_close_matches(wanted, zones, 1, 0.8)
    hint = f"; the nearest is {zones[near[0]]}" if near else ""
    raise InputError(f"{name!r} is not a time zone such as UTC or Europe/Berlin{hint}")


def _read(text: str) -> date | timedelta:
    for parse in (date.fromisoformat, datetime.fromisoformat, parse_duration):
        try:
            return parse(text.removesuffix(" ago"))
        except ValueError:
            continue
    raise InputError(f"{text!r} is not a time such as 7d, 2026-03-01 or 2026-03-01T18:00+01:00")
