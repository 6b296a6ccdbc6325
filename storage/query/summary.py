"""CTA-2066's aggregates and the mean MOS, for groups of sessions. docs/querying.md defines them."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from math import inf, sqrt
from typing import Any

import sqlalchemy as sa

from storage.address import is_sqlite
from storage.errors import RequestError
from storage.query.intervals import Estimate, Sums, added, count_per_session, percentage, ratio
from storage.query.selection import Selection, tag_value
from storage.schema import sessions
from storage.store import Store

GROUPINGS = ("target", "probe", "media_host", "hour", "day", "tag:NAME")
_BLOCKS = 30
# Every time zone's hours start on a quarter of a UTC hour.
_QUARTER_S = 900

Key = tuple[str | int | None, ...]


@dataclass(frozen=True)
class Summary:
    """`sessions` includes the `invalid`, which enter no figure."""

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


@dataclass(frozen=True)
class Point:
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
    points: list[Point | None]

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

    def read(block: Selection) -> Sequence[sa.Row[Any]]:
        with store.transaction() as connection:
            return connection.execute(_query(block, keys)).all()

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
        self._sums: defaultdict[str, defaultdict[int, list[Sums]]] = defaultdict(lambda: defaultdict(list))

    def add(self, block: int, status: str, origin: str, count: int, *totals: float | None) -> None:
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
        for name, blocks in other._sums.items():
            for block, parts in blocks.items():
                self._sums[name][block] += parts

    def points(self, blocks: Sequence[Selection]) -> list[Point | None]:
        found: list[Point | None] = [None] * len(blocks)
        for number, parts in self._sums["failure_pct"].items():
            valid, since, until = added(parts), blocks[number].since, blocks[number].until
            assert since
            assert until
            n, x, _, xx, *_ = added([Sums(), *self._sums["mos"].get(number, ())])
            deviation = sqrt(max(xx - x**2 / n, 0) / (n - 1)) if n > 1 else None
            found[number] = Point(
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
        return Summary(group, **counts, **estimates)  # type: ignore[arg-type]


_c = sessions.c
_MEANS = ("mos", "startup_delay_s", "stall_count")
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


def _query(block: Selection, keys: Sequence[sa.ColumnElement[Any]]) -> sa.Executable:
    count, total = sa.func.count, sa.func.sum
    columns: list[Any] = [count()]
    for name in _MEANS:
        columns += [count(_c[name]), total(_c[name]), total(_c[name] * _c[name])]
    for x, y in _RATIOS.values():
        columns += [count(x), total(x), total(y), total(x * x), total(x * y), total(y * y)]
    groups = [*(key.label(f"key_{number}") for number, key in enumerate(keys)), _c.status, _c.origin]
    return sa.select(*groups, *columns).where(*block.conditions()).group_by(*(g.name for g in groups))


def _blocks(store: Store, selection: Selection) -> Iterator[Selection]:
    """The time from the first selected session to the last, in equal parts."""
    times = sa.select(_c.started_at).where(*selection.conditions()).limit(1)
    with store.transaction() as connection:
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
        raise RequestError(f"sessions are grouped by one of {', '.join(GROUPINGS)}, not by {text!r}")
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
