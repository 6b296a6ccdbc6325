"""Standard cron lines. APScheduler 3 reads them otherwise: its 0 is Monday, and it needs both days to fit."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise

from apscheduler.triggers.cron import CronTrigger

_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 7, _WEEKDAYS),
)
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_ITEM = re.compile(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/(\d{1,3}))?", re.ASCII)
_LEAP_YEAR = 2000


@dataclass(frozen=True)
class Cron:
    """Sunday is 0. With `either_day`, a date needs to fit only one of `days` and `weekdays`."""

    text: str
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]
    either_day: bool

    def after(self, moment: datetime, zone: tzinfo) -> datetime:
        """The next run, in UTC.

        Where the clocks change, a line for every hour keeps to the time that passes. Any other runs once at
        each time that it names: the first time that the clock shows it, or an hour on if it never does.
        """
        if len(self.hours) == 24:
            return self._next(moment, zone)
        # From a little earlier, because a time that the clock skipped falls after later ones.
        wall = (moment - timedelta(hours=2)).astimezone(zone)
        changed = wall.utcoffset() != (moment + timedelta(hours=2)).astimezone(zone).utcoffset()
        wall = (wall if changed else moment.astimezone(zone)).replace(tzinfo=UTC)
        runs: list[datetime] = []
        while not runs or wall < runs[0].astimezone(zone).replace(tzinfo=UTC):
            wall = self._next(wall, UTC)
            if (run := wall.replace(tzinfo=zone, fold=0).astimezone(UTC)) > moment:
                runs.append(run)
        return min(runs)

    @property
    def shortest_gap_s(self) -> float:
        """Within a day, and from one day to the next."""
        minutes = [60 * hour + minute for hour in self.hours for minute in self.minutes]
        return 60.0 * min(later - earlier for earlier, later in pairwise([*minutes, minutes[0] + 1440]))

    def _next(self, moment: datetime, zone: tzinfo) -> datetime:
        since = (moment.astimezone(UTC) + timedelta(microseconds=1)).astimezone(zone)
        runs = (trigger.get_next_fire_time(None, since) for trigger in _triggers(self, zone))
        run: datetime = min(run.astimezone(UTC) for run in runs)
        return run


def parse_cron(text: str) -> Cron:
    text = " ".join(text.lower().split())
    parts = _SHORTHANDS.get(text, text).split()
    if len(parts) != len(_FIELDS):
        raise ValueError(f"cron has five fields (minute, hour, day, month, weekday), not {len(parts)}")
    minutes, hours, days, months, weekdays = (
        _values(part, *field) for part, field in zip(parts, _FIELDS, strict=True)
    )
    if all(days[0] > calendar.monthrange(_LEAP_YEAR, month)[1] for month in months):
        raise ValueError("none of its months has such a day")
    either_day = not parts[2].startswith("*") and not parts[4].startswith("*")
    return Cron(text, minutes, hours, days, months, tuple(sorted({d % 7 for d in weekdays})), either_day)


def _values(part: str, field: str, least: int, most: int, names: tuple[str, ...]) -> tuple[int, ...]:
    def number(word: str) -> int:
        value = names.index(word) + least if word in names else int(word) if word.isdecimal() else -1
        if not least <= value <= most:
            raise ValueError(f"the {field} is from {least} to {most}, not {word}")
        return value

    values: set[int] = set()
    for item in part.split(","):
        found = _ITEM.fullmatch(item)
        if found is None:
            raise ValueError(f"the {field} is given as *, 5, 1-5, */5 or a list of those, not as {item!r}")
        first, step = number(found[1]) if found[1] else least, int(found[3] or 1)
        last = number(found[2]) if found[2] else first if found[1] and not found[3] else most
        if field == "weekday" and last == 0 < first:
            last = 7
        if last < first:
            raise ValueError(f"the {field}s {item} run backwards: write {first}-{most},{least}-{last}")
        if not 1 <= step <= most - least + 1:
            raise ValueError(f"a step of {step} does not fit the {field}s; `every` takes any interval")
        values.update(range(first, last + 1, step))
    return tuple(sorted(values))


@lru_cache(maxsize=1000)
def _triggers(cron: Cron, zone: tzinfo) -> list[CronTrigger]:
    def listed(values: tuple[int, ...]) -> str:
        return ",".join(map(str, values))

    day = {"day": listed(cron.days)}
    weekday = {"day_of_week": ",".join(_WEEKDAYS[number] for number in cron.weekdays)}
    times = {"minute": listed(cron.minutes), "hour": listed(cron.hours), "month": listed(cron.months)}
    choices = [day, weekday] if cron.either_day else [day | weekday]
    return [CronTrigger(**times, **choice, timezone=zone) for choice in choices]
