"""Lays out the chart of the good share and the score over time, which templates/trend.html draws.

It is plain HTML and SVG, so that the report shows it without a script, and each point is an ordinary link.
A place is in percent of a panel, from its left and from its bottom.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import groupby
from typing import NamedTuple

from qoelab.api.monitoring import StoreOverview
from qoelab.dashboard.axes import Axis, Tick, time_ticks
from qoelab.dashboard.links import Links
from qoelab.wording.summaries import METRIC_TEXTS
from qoelab.wording.values import counted, number
from storage.query.good import Score
from storage.query.grouping import Group, group_label
from storage.query.summary import OFTEN_FAILED_PCT, Trend, TrendPoint

_MAX_GROUPS = 5
# With more groups, their bars would overlap, so only the line of all sessions has them.
_MAX_GROUPS_WITH_BARS = 3
_SCORE_AXIS = Axis(1, 5)
_MIN_MARGIN_S = 60
_MARGINS_PER_SPAN = 100


class _Reading(NamedTuple):
    """A point's value, and the two ends of its bar if it has one."""

    value: float | None
    bar: tuple[float, float] | None


@dataclass(frozen=True)
class Mark:
    """A dot, or a cross for many failures. `bar` has the places of its bar's two ends."""

    x: float
    y: float
    bar: tuple[float, float] | None
    is_cross: bool
    tip: list[str]
    url: str


@dataclass(frozen=True)
class Line:
    """One group's marks, and for each unbroken run of them the `points` of an SVG polyline.

    Its `colour` is a number from 1, or 0 for all sessions.
    """

    name: str
    colour: int
    url: str
    runs: list[str]
    marks: list[Mark]


@dataclass(frozen=True)
class Panel:
    title: str
    ticks: list[Tick]
    lines: list[Line]


@dataclass(frozen=True)
class Band:
    """A stretch of time across both panels: an incident, or a block whose sessions a click lists."""

    x: float
    width: float
    tip: list[str]
    url: str


@dataclass(frozen=True)
class TrendChart:
    """Holds the panels of the good share and of the score. `time` is their axis, in seconds since 1970.

    `first` and `last` are the ends of the time that a drag may select.
    """

    time: Axis
    first: datetime
    last: datetime
    ticks: list[Tick]
    good: Panel
    score: Panel
    blocks: list[Band]
    incidents: list[Band]


def trend_chart(overview: StoreOverview, score: Score, zone: tzinfo, links: Links) -> TrendChart | None:
    """Returns the chart, or None if no session is valid."""
    points = [point for point in overview.overall.points if point]
    if not points:
        return None
    first_s, last_s = points[0].first.timestamp(), points[-1].last.timestamp()
    margin_s = max((last_s - first_s) / _MARGINS_PER_SPAN, _MIN_MARGIN_S)
    layout = _Layout(Axis(first_s - margin_s, last_s + margin_s), score, zone, links)
    return TrendChart(
        time=layout.time,
        first=points[0].since,
        last=points[-1].until,
        ticks=time_ticks(layout.time, zone),
        good=layout.good_panel(overview.overall),
        score=layout.score_panel(overview.overall, _drawn_groups(overview)),
        blocks=[layout.block(overview.overall, point) for point in points],
        incidents=[layout.band(each.since, each.until, [], "") for each in overview.incidents],
    )


def _drawn_groups(overview: StoreOverview) -> list[Trend]:
    """Returns the groups that incidents name, in the incidents' order, and then the least good."""
    named: list[Group] = [
        {grouping: name}
        for incident in overview.incidents
        for grouping, names in incident.common.items()
        for name in names
    ]

    def place(trend: Trend) -> int:
        return named.index(trend.summary.group) if trend.summary.group in named else len(named)

    return sorted((trend for trend in overview.groups if any(trend.points)), key=place)[:_MAX_GROUPS]


@dataclass(frozen=True)
class _Layout:
    time: Axis
    score: Score
    zone: tzinfo
    links: Links

    def good_panel(self, overall: Trend) -> Panel:
        def read(point: TrendPoint) -> _Reading:
            good = point.good_pct
            return _Reading(
                good.value, None if good.low is None or good.high is None else (good.low, good.high)
            )

        lowest = min(point.good_pct.value or 0 for point in overall.points if point)
        axis = Axis(next(low for low in (80, 50, 0) if low <= lowest), 100)
        ticks = [Tick(axis.at(value), f"{value:g}%") for value in (axis.low, sum(axis) / 2, axis.high)]
        return Panel("good sessions", ticks, [self._line(overall, 0, axis, read)])

    def score_panel(self, overall: Trend, groups: Sequence[Trend]) -> Panel:
        """Returns the panel of the scores. Only the line of all sessions has bars."""

        def with_bar(point: TrendPoint) -> _Reading:
            mean, deviation = self._score_of(point)
            return _Reading(mean, (mean - deviation, mean + deviation) if mean and deviation else None)

        def without_bar(point: TrendPoint) -> _Reading:
            return with_bar(point)._replace(bar=None)

        is_crowded = len(groups) > _MAX_GROUPS_WITH_BARS
        lines = [
            self._line(trend, colour, _SCORE_AXIS, without_bar if is_crowded else with_bar, crosses=True)
            for colour, trend in enumerate(groups, 1)
        ]
        if is_crowded:
            lines.insert(0, self._line(overall, 0, _SCORE_AXIS, with_bar))
        ticks = [Tick(_SCORE_AXIS.at(value), str(value)) for value in range(1, 6)]
        return Panel(METRIC_TEXTS[self.score].name, ticks, lines)

    def block(self, overall: Trend, point: TrendPoint) -> Band:
        url = self.links.stretch(point.since, point.until, {})
        return self.band(point.since, point.until, self._tip(overall, point), url)

    def band(self, since: datetime, until: datetime, tip: list[str], url: str) -> Band:
        return Band(self._x(since), round(self._x(until) - self._x(since), 2), tip, url)

    def _line(
        self,
        trend: Trend,
        colour: int,
        axis: Axis,
        read: Callable[[TrendPoint], _Reading],
        *,
        crosses: bool = False,
    ) -> Line:
        marks = []
        for point in filter(None, trend.points):
            x, tip = self._x(point.at), self._tip(trend, point)
            url = self.links.stretch(point.since, point.until, trend.summary.group)
            value, ends = read(point)
            if value is not None:
                bar = (axis.at(ends[0]), axis.at(ends[1])) if ends else None
                marks.append(Mark(x, axis.at(value), bar, is_cross=False, tip=tip, url=url))
            if crosses and 100 * point.failed >= OFTEN_FAILED_PCT * point.sessions:
                marks.append(Mark(x, 0, None, is_cross=True, tip=tip, url=url))
        url = self.links.group(trend.summary.group)
        return Line(_name(trend), colour, url, self._runs(trend, axis, read), marks)

    def _runs(self, trend: Trend, axis: Axis, read: Callable[[TrendPoint], _Reading]) -> list[str]:
        """Returns a polyline for each run of points. It reaches from their first session to their last."""
        runs = []
        for has_values, run in groupby(trend.points, lambda point: point and read(point).value is not None):
            points = list(filter(None, run))
            if has_values:
                corners = [(points[0].first, points[0]), *((each.at, each) for each in points)]
                corners.append((points[-1].last, points[-1]))
                places = [(self._x(time), 100 - axis.at(read(point).value or 0)) for time, point in corners]
                runs.append(" ".join(f"{x:g},{y:g}" for x, y in places))
        return runs

    def _tip(self, trend: Trend, point: TrendPoint) -> list[str]:
        first, last = (f"{time.astimezone(self.zone):%Y-%m-%d %H:%M}" for time in (point.first, point.last))
        period = first if first == last else f"{first} to {last.removeprefix(first[:11])}"
        mean, deviation = self._score_of(point)
        score = f"{METRIC_TEXTS[self.score].name} {number(mean, 2)}, deviation {number(deviation, 2)}"
        good = f"{number(point.good_pct.value, 0, '%')} good"
        return [
            _name(trend),
            period,
            f"{counted(point.sessions, 'session')}, {good}, {point.failed:,} failed",
            score,
        ]

    def _score_of(self, point: TrendPoint) -> tuple[float | None, float | None]:
        if self.score == "mos":
            return point.mos, point.deviation
        return point.extended_mos, point.extended_deviation

    def _x(self, moment: datetime) -> float:
        return self.time.at(moment.timestamp())


def _name(trend: Trend) -> str:
    return ", ".join(group_label(*pair) for pair in trend.summary.group.items()) or "all sessions"
