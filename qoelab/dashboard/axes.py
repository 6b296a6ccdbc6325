"""Places values and times along the axes of the charts that the templates draw."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from math import ceil
from typing import NamedTuple

from storage.query.comparison import Comparison

_MAX_TIME_TICKS = 8
_DAY = timedelta(days=1)
_TIME_STEPS = [timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 30, 60, 120, 180, 360, 720)]
# From this span on, a date needs its year.
_LONG_SPAN = timedelta(days=180)
_MARGIN_SHARE = 0.04


class Axis(NamedTuple):
    """An axis from `low` to `high`."""

    low: float
    high: float

    def at(self, value: float) -> float:
        """Returns a value's place in percent of the axis. One that lies outside is put at the end."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


class Tick(NamedTuple):
    """A label, and its place in percent of the axis."""

    at: float
    label: str


def difference_axis(comparisons: Iterable[Comparison]) -> Axis:
    """Returns an axis that just holds 0, and each difference with its interval."""
    differences = [each.difference for each in comparisons if each.difference]
    ends = [end for each in differences for end in (each.value, each.low, each.high) if end is not None]
    low, high = min([0, *ends]), max([0, *ends])
    margin = _MARGIN_SHARE * (high - low) or 1
    return Axis(low - margin, high + margin)


def time_ticks(axis: Axis, zone: tzinfo) -> list[Tick]:
    """Returns ticks at round local times, for an axis in seconds since 1970."""
    span = timedelta(seconds=axis.high - axis.low)
    whole_days = _DAY * ceil(span / _MAX_TIME_TICKS / _DAY)
    step = next((step for step in _TIME_STEPS if span / step <= _MAX_TIME_TICKS), whole_days)
    start = datetime.fromtimestamp(0, UTC) + timedelta(seconds=axis.low)
    moment = start.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    ticks = []
    while moment.timestamp() <= axis.high:
        if moment.timestamp() >= axis.low:
            ticks.append(Tick(axis.at(moment.timestamp()), _time_label(moment, span)))
        moment += step  # This adds to the local clock, so midnight stays midnight when the clocks change.
    return ticks


def _time_label(moment: datetime, span: timedelta) -> str:
    if moment.hour or moment.minute:
        return f"{moment:%H:%M}"
    return f"{moment:%Y-%m-%d}" if span >= _LONG_SPAN else f"{moment.day} {moment:%b}"
