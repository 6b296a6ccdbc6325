"""CTA-2066's aggregates and the mean MOS, for groups of sessions. docs/querying.md defines them."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from math import inf, sqrt
from typing import Any, get_args

import sqlalchemy as sa

from storage.address import is_sqlite
from storage.damage import checked_rows, read_sound
from storage.errors import InputError
from storage.plausibility import MAX_YEAR, MIN_YEAR, range_of
from storage.query.intervals import Estimate, Sums, added, count_per_session, percentage, ratio
from storage.query.selection import Selection, tag_value
from storage.schema import IsJson, sessions
from storage.session import Origin, Status
from storage.store import Store

GROUPINGS = ("target", "probe", "media_host", "hour", "day", "tag:NAME")
_BLOCKS = 30
# Every time zone's hours start on a quarter of a UTC hour.
_QUARTER_S = 900
_EARLIEST, _LATEST = datetime(MIN_YEAR, 1, 1, tzinfo=UTC), datetime(MAX_YEAR + 1, 1, 1, tzinfo=UTC)

Key = tuple[str | int | None, ...]


@dataclass(frozen=True)
class Summary:
    """The figures of one group.

    Attributes:
        sessions: This includes the `invalid`, which enter no figure.
        mos_models: The scoring models behind `mos`. With more than one, the mean mixes their scores.
    """

    group: dict[str, str | int | None]
    sessions: int
    failed: int
    invalid: int
    imported: int
    sample: int
    mos: Estimate
    failure_pct: Estimate
    startup_delay_s: Estimate
    stall_count: Estimate
    stalled_pct: Estimate
    video_bitrate_kbps: Estimate
    mos_models: tuple[str, ...]


@dataclass(frozen=True)
class TrendPoint:
    """The MOS of a stretch of time around `at`, with the standard deviation of its sessions."""

    at: datetime
    mos: float | None
    deviation: float | None
    scored: int
    failed: int


@dataclass(frozen=True)
class Trend:
    """A stretch without a valid session has no point."""

    summary: Summary
    points: list[TrendPoint | None]

    def standing(self) -> float:
        """Its mean or, if lower, that of its last tenth. A failure counts as a MOS of 1."""
        points = [point for point in self.points if point and point.scored + point.failed]
        means = (
            sum((p.mos or 0) * p.scored + p.failed for p in some) / sum(p.scored + p.failed for p in some)
            for some in (points, points[-_BLOCKS // 10 :])
            if some
        )
        return min(means, default=inf)


def summarise(store: Store, selection: Selection, by: Sequence[str], zone: tzinfo = UTC) -> list[Summary]:
    """`zone` is that of the hours of the day, and of the days."""
    _, groups = _tallies(store, selection, by, zone)
    return [tally.summary(group) for group, tally in groups]


def trends(store: Store, selection: Selection, by: Sequence[str], zone: tzinfo = UTC) -> list[Trend]:
    """That of all the sessions, and then each group's."""
    blocks, groups = _tallies(store, selection, by, zone)
    whole = _Tally()
    for _, tally in groups:
        whole.absorb(tally)
    return [Trend(tally.summary(group), tally.points(blocks)) for group, tally in [({}, whole), *groups]]


def _tallies(
    store: Store, selection: Selection, by: Sequence[str], zone: tzinfo
) -> tuple[list[Selection], list[tuple[dict[str, str | int | None], "_Tally"]]]:
    """The blocks of time, and each group with its sums."""
    names, blocks = list(dict.fromkeys(map(_grouping, by))), list(_blocks(store, selection))
    keys = [_key_column(name, sqlite=is_sqlite(store.url)) for name in names]
    is_sound = _is_sound(with_tags=any(name.startswith("tag:") for name in names))

    def read(block: Selection) -> list[tuple[Any, ...]]:
        with store.transaction() as connection:
            rows = connection.execute(_query(block, keys, is_sound)).all()
            if not all(row.is_sound for row in rows):
                # Reading them names each in a warning.
                read_sound(connection, sessions.select().where(*block.conditions(), ~is_sound), checked_rows)
        return [row[:-1] for row in rows if row.is_sound]

    groups: defaultdict[Key, _Tally] = defaultdict(_Tally)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for block, rows in enumerate(pool.map(read, blocks)):
            for row in rows:
                key = tuple(_key(name, value, zone) for name, value in zip(names, row, strict=False))
                groups[key].add(block, *row[len(names) :])
    ordered = sorted(groups, key=lambda key: [(value is None, value) for value in key])
    return blocks, [(dict(zip(names, key, strict=True)), groups[key]) for key in ordered]


class _Tally:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._mos_models: set[str] = set()
        self._sums: defaultdict[str, defaultdict[int, list[Sums]]] = defaultdict(lambda: defaultdict(list))

    def add(
        self, block: int, status: str, origin: str, mos_model: str | None, count: int, *totals: float | None
    ) -> None:
        if mos_model:
            self._mos_models.add(mos_model)
        self._counts.update({"sessions": count, status: count, origin: count})
        if status == "invalid":
            return
        failed = count * (status == "failed")
        self._sums["failure_pct"][block].append(Sums(count, failed, count, failed, failed, count))
        values = (float(total or 0) for total in totals)
        for name in _MEANS:
            n, x, xx = next(values), next(values), next(values)
            self._sums[name][block].append(Sums(int(n), x, n, xx, x, n))
        for name in _RATIOS:
            self._sums[name][block].append(Sums(int(next(values)), *(next(values) for _ in range(5))))

    def absorb(self, other: "_Tally") -> None:
        self._counts.update(other._counts)
        self._mos_models |= other._mos_models
        for name, blocks in other._sums.items():
            for block, parts in blocks.items():
                self._sums[name][block] += parts

    def points(self, blocks: Sequence[Selection]) -> list[TrendPoint | None]:
        found: list[TrendPoint | None] = [None] * len(blocks)
        for number, parts in self._sums["failure_pct"].items():
            valid, since, until = added(parts), blocks[number].since, blocks[number].until
            assert since
            assert until
            n, x, _, xx, *_ = added([Sums(), *self._sums["mos"].get(number, ())])
            deviation = sqrt(max(xx - x**2 / n, 0) / (n - 1)) if n > 1 else None
            found[number] = TrendPoint(
                since + (until - since) / 2, x / n if n else None, deviation, n, int(valid.x)
            )
        return found

    def summary(self, group: dict[str, str | int | None]) -> Summary:
        counts = {
            name: self._counts[name] for name in ("sessions", "failed", "invalid", "imported", "sample")
        }
        estimates = {
            name: estimator([added(parts) for parts in self._sums[name].values()])
            for name, estimator in _ESTIMATORS.items()
        }
        return Summary(group, **counts, **estimates, mos_models=tuple(sorted(self._mos_models)))  # type: ignore[arg-type]


_c = sessions.c
_MEANS = ("mos", "startup_delay_s", "stall_count")
_SUMMED = (*_MEANS, "stall_duration_s", "watched_s", "played_s", "video_bitrate_kbps")
_WATCHED_S = _c.watched_s + sa.func.coalesce(_c.startup_delay_s, 0)
# Each is x and y. Adding 0 times the other makes both null where one is.
_RATIOS = {
    "stalled_pct": (_c.stall_duration_s + 0 * _c.watched_s, _WATCHED_S + 0 * _c.stall_duration_s),
    "video_bitrate_kbps": (_c.video_bitrate_kbps * _c.played_s, _c.played_s + 0 * _c.video_bitrate_kbps),
}
_ESTIMATORS: dict[str, Callable[[Sequence[Sums]], Estimate]] = {
    "mos": lambda blocks: ratio(blocks, 1, 5),
    "failure_pct": percentage,
    "startup_delay_s": ratio,
    "stall_count": count_per_session,
    "stalled_pct": percentage,
    "video_bitrate_kbps": ratio,
}


def _is_sound(*, with_tags: bool) -> sa.ColumnElement[bool]:
    """Returns whether the values that a summary takes from a row are possible. Text is in no range."""
    checks: list[Any] = [sa.func.coalesce(_c[name].between(*range_of(name)), True) for name in _SUMMED]
    checks += [_c.status.in_(get_args(Status)), _c.origin.in_(get_args(Origin))]
    if with_tags:
        checks.append(IsJson(_c.tags))
    return sa.and_(*checks)


def _query(
    block: Selection, keys: Sequence[sa.ColumnElement[Any]], is_sound: sa.ColumnElement[bool]
) -> sa.Executable:
    count, total = sa.func.count, sa.func.sum
    columns: list[Any] = [count()]
    for name in _MEANS:
        # As integers, the square of a damaged count could overflow, and the whole query would fail.
        value = sa.cast(_c[name], sa.Double)
        columns += [count(value), total(value), total(value * value)]
    for x, y in _RATIOS.values():
        columns += [count(x), total(x), total(y), total(x * x), total(x * y), total(y * y)]
    groups = [
        *(key.label(f"key_{number}") for number, key in enumerate(keys)),
        _c.status,
        _c.origin,
        _c.mos_model,
    ]
    query = sa.select(*groups, *columns, is_sound.label("is_sound")).where(*block.conditions())
    return query.group_by(*(group.name for group in groups), "is_sound")


def _blocks(store: Store, selection: Selection) -> Iterator[Selection]:
    """The time from the first selected session to the last, in equal parts."""
    is_time = _c.started_at.between(_EARLIEST, _LATEST)
    times = sa.select(_c.started_at).where(*selection.conditions(), is_time).limit(1)
    with store.transaction() as connection:
        # A session whose time is damaged would fall into no block. Reading it names it in a warning.
        for is_outside in (_c.started_at < _EARLIEST, _c.started_at > _LATEST):
            read_sound(connection, sessions.select().where(*selection.conditions(), is_outside), checked_rows)
        first = connection.scalar(times.order_by(_c.started_at))
        last = first and connection.scalar(times.order_by(_c.started_at.desc()))
    if first and last:
        step = (last - first) // _BLOCKS + timedelta(microseconds=1)
        edges = [first + step * number for number in range(_BLOCKS)] + [last + timedelta(microseconds=1)]
        for since, until in pairwise(edges):
            yield replace(selection, since=since, until=min(until, edges[-1]))


def _grouping(text: str) -> str:
    kind, _, tag = text.strip().partition(":")
    kind = kind.lower().replace("-", "_").replace(" ", "_")
    if kind == "tag" and tag:
        return f"tag:{tag}"
    if kind not in GROUPINGS or tag:
        raise InputError(f"sessions are grouped by one of {', '.join(GROUPINGS)}, not by {text!r}")
    return kind


def _key_column(name: str, *, sqlite: bool) -> sa.ColumnElement[Any]:
    if name.startswith("tag:"):
        return tag_value(name.removeprefix("tag:"))
    if name not in ("hour", "day"):
        return _c[name]
    # Without its fraction, which SQLite would round up into the next hour.
    whole_s = "CAST(strftime('%s', substr(started_at, 1, 19)) AS INTEGER)"
    return sa.literal_column(
        f"{whole_s} / {_QUARTER_S}" if sqlite else f"floor(date_part('epoch', started_at) / {_QUARTER_S})"
    )


def _key(name: str, value: Any, zone: tzinfo) -> str | int | None:
    if name not in ("hour", "day"):
        return None if value is None else str(value)
    local = datetime.fromtimestamp(value * _QUARTER_S, zone)
    return local.hour if name == "hour" else local.date().isoformat()
