"""Parses durations, moments and time zones as people type them, and formats durations."""

import difflib
import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from storage.errors import InputError

_UNIT_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"\d{1,7}(?:\.\d{1,6})?"
# A unit may be in upper or lower case, but a lone M is refused, because it could mean months.
_UNIT = r"(?i:w(?:eeks?)?|d(?:ays?)?|h(?:(?:ou)?rs?)?|min(?:ute)?s?|s(?:ec(?:ond)?s?)?)|m"
_NUMBER_WITH_UNIT = re.compile(rf"\s*({_NUMBER})\s*({_UNIT})(?![A-Za-z])")
_MAX_DURATION = timedelta(days=36_500)
# How far ahead of ours a probe's clock may be before its sessions count as lying in the future.
CLOCK_TOLERANCE = timedelta(minutes=5)
_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_duration(text: str) -> timedelta:
    """Parses a duration such as 90s, 10m, 1h30m or 7 days."""
    if not text.strip() or _NUMBER_WITH_UNIT.sub("", text).strip():
        raise InputError(f"{text!r} is not a duration such as 90s, 10m, 1h30m or 7d")
    seconds = sum(
        float(number) * _UNIT_SECONDS[unit[0].lower()] for number, unit in _NUMBER_WITH_UNIT.findall(text)
    )
    if seconds > _MAX_DURATION.total_seconds():
        raise InputError(f"{text!r} is over the limit of 100 years")
    return timedelta(seconds=seconds)


def format_duration(seconds: float) -> str:
    """Returns a duration in its largest unit and the next, such as 1h30m, which `parse_duration` reads."""
    remaining = round(seconds)
    parts: list[str] = []
    for unit in "dhms":
        count, remaining = divmod(remaining, _UNIT_SECONDS[unit])
        if count:
            parts.append(f"{count}{unit}")
        elif parts:
            break
    return "".join(parts[:2]) or "0s"


def parse_moment(value: str | date | timedelta, zone: tzinfo = UTC, *, end_of_day: bool = False) -> datetime:
    """Returns the moment, in UTC, for an ISO date or time, a duration before now, "today" or "yesterday".

    A bare date means the start of that day, or with `end_of_day` its end. `zone` applies if none is named.
    """
    moment = value if isinstance(value, date | timedelta) else _parse_time_text(str(value).strip(), zone)
    try:
        if isinstance(moment, timedelta):
            return datetime.now(UTC) - moment
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
            if end_of_day:
                moment += timedelta(days=1)
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except OverflowError:
        raise InputError(f"{value} is outside the years 1 to 9999") from None


def parse_zone(name: str) -> ZoneInfo:
    """Returns the time zone of that name, ignoring case. The error for an unknown one suggests another."""
    zones, typed = _zone_names(), _zone_key(name)
    if typed in zones:
        return ZoneInfo(zones[typed])
    nearest = zones_of_city(name)
    nearest = nearest or [zones[key] for key in difflib.get_close_matches(typed, zones, n=1, cutoff=0.8)]
    hint = f"; the nearest is {nearest[0]}" if nearest else ""
    raise InputError(f"{name!r} is not a time zone such as UTC or Europe/Berlin{hint}")


def zones_of_city(city: str) -> list[str]:
    """Returns the names of the time zones that are called after this city, ignoring case."""
    return sorted(zone for key, zone in _zone_names().items() if key.endswith(f"/{_zone_key(city)}"))


@cache
def _zone_names() -> dict[str, str]:
    return {_zone_key(zone): zone for zone in available_timezones()}


def _zone_key(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _parse_time_text(text: str, zone: tzinfo) -> date | timedelta:
    if text.lower() in _DAYS_AGO:
        return datetime.now(zone).date() - timedelta(days=_DAYS_AGO[text.lower()])
    if text.lower() == "now":
        return timedelta()
    for parse in (date.fromisoformat, datetime.fromisoformat, parse_duration):
        try:
            return parse(text.removeprefix("last ").removesuffix(" ago"))
        except ValueError:
            continue
    raise InputError(f"{text!r} is not a time such as 7d, yesterday, 2026-03-01 or 2026-03-01T18:00+01:00")
