"""Sums the sessions' metrics in the database, for each group and each block of time.

Every metric of a summary is a ratio Σx / Σy over sessions, as `storage.query.intervals` explains. The
selected time is cut into equal blocks, and one query for each block returns the `Sums` of every metric and
group. No single session is read into Python.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, pairwise
from typing import Any, NamedTuple, get_args

import sqlalchemy as sa

from storage.address import is_sqlite
from storage.damage import checked_rows, read_undamaged
from storage.plausibility import MAX_YEAR, MIN_YEAR, range_of
from storage.query.grouping import Group, GroupValue, group_value, grouping_column, is_by_tag, parse_grouping
from storage.query.intervals import Sums, add_sums
from storage.query.selection import Selection
from storage.schema import IsJson, sessions
from storage.session import Origin, Status
from storage.store import Store

BLOCK_COUNT = 30
_MAX_THREADS = 4
_EARLIEST = datetime(MIN_YEAR, 1, 1, tzinfo=UTC)
_LATEST = datetime(MAX_YEAR + 1, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# The metrics that are the mean of the column of that name.
_MEANS = ("mos", "startup_delay_s", "stall_count")
# The other metrics, each with its x and y. Adding 0 times a column makes a term null where that column is, so
# a session that lacks either x or y enters neither sum.
_RATIOS = {
    "stalled_pct": (
        sessions.c.stall_duration_s + 0 * sessions.c.watched_s,
        sessions.c.watched_s
        + sa.func.coalesce(sessions.c.startup_delay_s, 0)
        + 0 * sessions.c.stall_duration_s,
    ),
    "video_bitrate_kbps": (
        sessions.c.video_bitrate_kbps * sessions.c.played_s,
        sessions.c.played_s + 0 * sessions.c.video_bitrate_kbps,
    ),
}
_SUMMED_COLUMNS = (*_MEANS, "stall_duration_s", "watched_s", "played_s", "video_bitrate_kbps")


class TimeBlock(NamedTuple):
    """A stretch of time that includes `since` and excludes `until`."""

    since: datetime
    until: datetime


class Tally:
    """The counts and sums of one group of sessions.

    Attributes:
        counts: The number of sessions under "sessions", and that of each status and origin under its name.
        mos_models: The scoring models that occur.
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.mos_models: set[str] = set()
        # By metric, and then by the block's number.
        self._parts: defaultdict[str, defaultdict[int, list[Sums]]] = defaultdict(lambda: defaultdict(list))

    def add_row(self, block_number: int, row: Sequence[Any]) -> None:
        """Adds a row of `_block_query`, from its status to its last sum."""
        status, origin, mos_model, count, *totals = row
        if mos_model:
            self.mos_models.add(mos_model)
        self.counts.update({"sessions": count, status: count, origin: count})
        if status == "invalid":
            return
        failed = count if status == "failed" else 0
        # x is 1 for a failed session and 0 for any other, so Σx² equals Σx.
        self._parts["failure_pct"][block_number].append(_sums_of_mean(count, failed, failed))
        values = (float(total or 0) for total in totals)
        for metric in _MEANS:
            n, x, xx = islice(values, 3)
            self._parts[metric][block_number].append(_sums_of_mean(int(n), x, xx))
        for metric in _RATIOS:
            n, x, y, xx, xy, yy = islice(values, 6)
            self._parts[metric][block_number].append(Sums(int(n), x, y, xx, xy, yy))

    def merge(self, other: "Tally") -> None:
        """Adds another group's sessions to this one."""
        self.counts.update(other.counts)
        self.mos_models |= other.mos_models
        for metric, parts_by_block in other._parts.items():
            for block_number, parts in parts_by_block.items():
                self._parts[metric][block_number] += parts

    def sums_by_block(self, metric: str) -> dict[int, Sums]:
        """Returns a metric's sums by the block's number, for the blocks that have a valid session."""
        return {block_number: add_sums(parts) for block_number, parts in self._parts[metric].items()}


def read_tallies(
    store: Store, selection: Selection, by: Sequence[str], zone: tzinfo
) -> tuple[list[TimeBlock], list[tuple[Group, Tally]]]:
    """Returns the blocks of time, and each group with its tally, sorted by group.

    A damaged session is left out, with a warning.
    """
    groupings = list(dict.fromkeys(map(parse_grouping, by)))
    blocks = _time_blocks(store, selection)
    group_columns = [grouping_column(grouping, sqlite=is_sqlite(store.url)) for grouping in groupings]
    is_undamaged = _is_undamaged(with_tags=any(map(is_by_tag, groupings)))

    def read_block(block: TimeBlock) -> list[tuple[Any, ...]]:
        in_block = replace(selection, since=block.since, until=block.until)
        with store.transaction() as connection:
            rows = connection.execute(_block_query(in_block, group_columns, is_undamaged)).all()
            if not all(row.is_undamaged for row in rows):
                _warn_of_damaged(connection, in_block, ~is_undamaged)
        return [row[:-1] for row in rows if row.is_undamaged]

    tallies: defaultdict[tuple[GroupValue, ...], Tally] = defaultdict(Tally)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        for block_number, rows in enumerate(pool.map(read_block, blocks)):
            for row in rows:
                key = tuple(group_value(name, row[index], zone) for index, name in enumerate(groupings))
                tallies[key].add_row(block_number, row[len(groupings) :])
    keys = sorted(tallies, key=lambda key: [(value is None, value) for value in key])  # None sorts last.
    return blocks, [(dict(zip(groupings, key, strict=True)), tallies[key]) for key in keys]


def _time_blocks(store: Store, selection: Selection) -> list[TimeBlock]:
    """Cuts the time from the first selected session to the last into equal blocks."""
    started_at = sessions.c.started_at
    times = sa.select(started_at).where(*selection.conditions(), started_at.between(_EARLIEST, _LATEST))
    with store.transaction() as connection:
        # A session whose time is damaged falls into no block.
        _warn_of_damaged(connection, selection, started_at < _EARLIEST)
        _warn_of_damaged(connection, selection, started_at > _LATEST)
        first = connection.scalar(times.order_by(started_at).limit(1))
        if first is None:
            return []
        last = connection.execute(times.order_by(started_at.desc()).limit(1)).scalar_one()
    step = (last - first) // BLOCK_COUNT + _MICROSECOND
    end = last + _MICROSECOND
    edges = [first + step * number for number in range(BLOCK_COUNT)] + [end]
    return [TimeBlock(since, min(until, end)) for since, until in pairwise(edges)]


def _block_query(
    in_block: Selection, group_columns: Sequence[sa.ColumnElement[Any]], is_undamaged: sa.ColumnElement[bool]
) -> sa.Executable:
    """Returns the query for one block.

    A row has the group's values, a status, an origin, a scoring model and the number of such sessions. Then
    come three sums for each of `_MEANS`, six for each of `_RATIOS`, and whether these sessions are undamaged.
    """
    count, total = sa.func.count, sa.func.sum
    sums: list[Any] = [count()]
    for metric in _MEANS:
        # As an integer, the square of a damaged count could overflow, and the whole query would fail.
        value = sa.cast(sessions.c[metric], sa.Double)
        sums += [count(value), total(value), total(value * value)]
    for x, y in _RATIOS.values():
        sums += [count(x), total(x), total(y), total(x * x), total(x * y), total(y * y)]
    keys: list[Any] = [column.label(f"key_{number}") for number, column in enumerate(group_columns)]
    keys += [sessions.c.status, sessions.c.origin, sessions.c.mos_model]
    query = sa.select(*keys, *sums, is_undamaged.label("is_undamaged")).where(*in_block.conditions())
    return query.group_by(*(key.name for key in keys), "is_undamaged")


def _is_undamaged(*, with_tags: bool) -> sa.ColumnElement[bool]:
    """Returns an SQL test that every value which a summary takes from a session is possible.

    A null passes. Text in a column of numbers, which SQLite allows, lies in no range and fails.
    """
    checks: list[Any] = [
        sa.func.coalesce(sessions.c[name].between(*range_of(name)), True) for name in _SUMMED_COLUMNS
    ]
    checks += [sessions.c.status.in_(get_args(Status)), sessions.c.origin.in_(get_args(Origin))]
    if with_tags:
        checks.append(IsJson(sessions.c.tags))
    return sa.and_(*checks)


def _warn_of_damaged(
    connection: sa.Connection, selection: Selection, is_damaged: sa.ColumnElement[bool]
) -> None:
    """Warns about each selected session that `is_damaged` matches. Reading such a row gives the warning."""
    read_undamaged(connection, sessions.select().where(*selection.conditions(), is_damaged), checked_rows)


def _sums_of_mean(n: int, x: float, xx: float) -> Sums:
    """Completes the sums for a mean, where every session's y is 1."""
    return Sums(n=n, x=x, y=n, xx=xx, xy=x, yy=n)
