"""Parses standard cron lines, and finds their next run.

APScheduler 3 reads a line differently: its weekday 0 is Monday, and it needs both the day and the weekday to
match. So the line is parsed here, and APScheduler is given explicit lists of values.
"""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from apscheduler.triggers.cron import CronTrigger

from storage.errors import InputError


class _CronField(NamedTuple):
    """One of a line's five fields. `value_names` are aliases for the values `low`, `low + 1` and so on."""

    name: str
    low: int
    high: int
    value_names: tuple[str, ...] = ()


_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (
    _CronField("minute", 0, 59),
    _CronField("hour", 0, 23),
    _CronField("day", 1, 31),
    _CronField("month", 1, 12, _MONTHS),
    _CronField("weekday", 0, 7, _WEEKDAYS),  # Both 0 and 7 are Sunday.
)
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
# One item of a field's list: *, 5 or 1-5, each with an optional /step.
_ITEM = re.compile(r"(?:\*|(?P<first>\w{1,3})(?:-(?P<last>\w{1,3}))?)(?:/(?P<step>\d{1,3}))?", re.ASCII)
_LEAP_YEAR = 2000
_MINUTES_A_DAY = 24 * 60
_MAX_CLOCK_CHANGE = timedelta(hours=2)


@dataclass(frozen=True)
class Cron:
    """A parsed cron line, with all the values that each field matches. Sunday is weekday 0.

    With `either_day`, a date needs to match only one of `days` and `weekdays`. That is cron's rule when
    neither field starts with *.
    """

    text: str
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]
    either_day: bool

    def next_run(self, after: datetime, zone: tzinfo) -> datetime:
        """Returns the first run that is later than `after`, in UTC.

        At a daylight-saving change, a line that matches all 24 hours runs in every hour that really passes.
        Any other line runs once at each time that it names: when the clock first shows that time, or an hour
        later if the clock skips it.
        """
        if len(self.hours) == 24:
            return self._next_hourly_run(after, zone)
        # A run at a time that the clock skips is postponed, so it can still be ahead when its wall time has
        # passed. Near a clock change, the search therefore starts earlier than `after`.
        earlier, later = after - _MAX_CLOCK_CHANGE, after + _MAX_CLOCK_CHANGE
        clocks_change = earlier.astimezone(zone).utcoffset() != later.astimezone(zone).utcoffset()
        wall_time = _wall_time(earlier if clocks_change else after, zone)
        runs: list[datetime] = []
        while not runs or wall_time < _wall_time(runs[0], zone):
            wall_time = self._next_match(wall_time, UTC)
            run = wall_time.replace(tzinfo=zone, fold=0).astimezone(UTC)
            if run > after:
                runs.append(run)
        return min(runs)

    @property
    def shortest_gap_s(self) -> float:
        """Returns the shortest time between two runs, within a day or from one day to the next."""
        minutes = [60 * hour + minute for hour in self.hours for minute in self.minutes]
        minutes.append(minutes[0] + _MINUTES_A_DAY)
        return 60.0 * min(later - earlier for earlier, later in pairwise(minutes))

    def _next_hourly_run(self, after: datetime, zone: tzinfo) -> datetime:
        run = self._next_match(after, zone)
        if run.astimezone(zone).minute in self.minutes:
            return run
        # The clocks have skipped half an hour, and APScheduler has moved a skipped run to another minute.
        # So the search is repeated at the fixed offset that holds after the change.
        new_offset = timezone(run.astimezone(zone).utcoffset() or timedelta())
        run = self._next_match(after, new_offset)
        while run.astimezone(zone).minute not in self.minutes:
            run = self._next_match(run, new_offset)
        return run

    def _next_match(self, moment: datetime, zone: tzinfo) -> datetime:
        since = (moment.astimezone(UTC) + timedelta(microseconds=1)).astimezone(zone)
        runs = (trigger.get_next_fire_time(None, since) for trigger in _triggers(self, zone))
        run: datetime = min(run.astimezone(UTC) for run in runs)
        return run


def parse_cron(text: str) -> Cron:
    """Parses a line of five fields, or a shorthand such as @daily. Raises InputError if it is wrong."""
    text = " ".join(text.lower().split())
    parts = _SHORTHANDS.get(text, text).split()
    if len(parts) != len(_FIELDS):
        raise InputError(f"cron has five fields (minute, hour, day, month, weekday), not {len(parts)}")
    minutes, hours, days, months, weekdays = map(_parse_field, parts, _FIELDS)
    longest_month = max(calendar.monthrange(_LEAP_YEAR, month)[1] for month in months)
    if days[0] > longest_month:
        raise InputError("none of its months has such a day")
    weekdays = tuple(sorted({weekday % 7 for weekday in weekdays}))
    _, _, day_text, _, weekday_text = parts
    either_day = not day_text.startswith("*") and not weekday_text.startswith("*")
    return Cron(text, minutes, hours, days, months, weekdays, either_day)


def _parse_field(text: str, field: _CronField) -> tuple[int, ...]:
    values = {value for item in text.split(",") for value in _parse_item(item, field)}
    return tuple(sorted(values))


def _parse_item(item: str, field: _CronField) -> range:
    match = _ITEM.fullmatch(item)
    if match is None:
        raise InputError(f"the {field.name} is given as *, 5, 1-5, */5 or a list of those, not as {item!r}")
    first = _parse_value(match["first"], field) if match["first"] else field.low
    if match["last"]:
        last = _parse_value(match["last"], field)
    elif match["first"] and not match["step"]:
        last = first
    else:
        last = field.high
    if field.name == "weekday" and last == 0 and first > 0:  # As in fri-sun.
        last = 7
    if last < first:
        raise InputError(
            f"the {field.name}s {item} run backwards: write {first}-{field.high},{field.low}-{last}"
        )
    step = int(match["step"] or 1)
    if not 1 <= step <= field.high - field.low + 1:
        raise InputError(f"a step of {step} does not fit the {field.name}s; `every` takes any interval")
    return range(first, last + 1, step)


def _parse_value(word: str, field: _CronField) -> int:
    if word in field.value_names:
        return field.low + field.value_names.index(word)
    if word.isdecimal() and field.low <= int(word) <= field.high:
        return int(word)
    raise InputError(f"the {field.name} is from {field.low} to {field.high}, not {word}")


def _wall_time(moment: datetime, zone: tzinfo) -> datetime:
    """Returns what the zone's clocks show at that moment, labelled as UTC so that no hour is skipped."""
    return moment.astimezone(zone).replace(tzinfo=UTC)


@lru_cache(maxsize=1000)
def _triggers(cron: Cron, zone: tzinfo) -> list[CronTrigger]:
    """Returns the APScheduler triggers that together fire at the line's times."""

    def listed(values: tuple[int, ...]) -> str:
        return ",".join(map(str, values))

    day = {"day": listed(cron.days)}
    weekday = {"day_of_week": ",".join(_WEEKDAYS[number] for number in cron.weekdays)}
    times = {"minute": listed(cron.minutes), "hour": listed(cron.hours), "month": listed(cron.months)}
    date_fields = [day, weekday] if cron.either_day else [day | weekday]
    return [CronTrigger(**times, **fields, timezone=zone) for fields in date_fields]
