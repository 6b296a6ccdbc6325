"""Sums the sessions' metrics in the database, for each group and each block of time.

Every metric of a summary is a ratio Σx / Σy over sessions, as `storage.query.intervals` explains. The
selected time is cut into equal blocks, and one query for each block returns the `Sums` of every metric and
group. No single session is read into Python.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise, product
from typing import Any, NamedTuple, get_args

import sqlalchemy as sa

from storage.damage import checked_rows, read_undamaged
from storage.plausibility import MAX_YEAR, MIN_YEAR, range_of
from storage.query.grouping import (
    Group,
    GroupValue,
    group_value,
    grouping_column,
    is_by_tag,
    parse_grouping,
    select_time,
)
from storage.query.intervals import Sums, add_sums
from storage.query.selection import Selection
from storage.query.terms import (
    GOOD,
    MEANS,
    RATIOS,
    SUMMED_COLUMNS,
    UNSCORED,
    Terms,
    host_terms,
    session_terms,
)
from storage.schema import IsJson, sessions
from storage.session import Origin, Status
from storage.store import Store

BLOCK_COUNT = 30
THREADS = min(os.cpu_count() or 1, 4)
_EARLIEST = datetime(MIN_YEAR, 1, 1, tzinfo=UTC)
_LATEST = datetime(MAX_YEAR + 1, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# The time as the database holds it. On SQLite that is text, which may be damaged.
_RAW_TIME = sa.type_coerce(sessions.c.started_at, sa.types.NullType())
# The database groups much quicker by one number than by three texts. That number is an index in `_KINDS`.
_STATUSES, _ORIGINS, _VERDICTS = get_args(Status), get_args(Origin), range(GOOD + 1)
_KINDS = list(product(_STATUSES, _ORIGINS, _VERDICTS))


class TimeBlock(NamedTuple):
    """A stretch of time that includes `since` and excludes `until`."""

    since: datetime
    until: datetime


class Tally:
    """The counts and sums of one group of sessions.

    Attributes:
        counts: The number of sessions under "sessions", and that of each status and origin under its name.
            "unscored" counts the good sessions that have no score.
        mos_models: The scoring models that occur, and likewise `extended_mos_models`.
        starts: By the block's number, start times among which are the block's first and last.
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.mos_models: set[str] = set()
        self.extended_mos_models: set[str] = set()
        self.starts: defaultdict[int, list[datetime]] = defaultdict(list)
        # By metric, and then by the block's number.
        self._parts: defaultdict[str, defaultdict[int, list[Sums]]] = defaultdict(lambda: defaultdict(list))

    @classmethod
    def of_all(cls, tallies: Iterable["Tally"]) -> "Tally":
        """Returns the tally of several groups together."""
        total = cls()
        for tally in tallies:
            total.counts.update(tally.counts)
            total.mos_models |= tally.mos_models
            total.extended_mos_models |= tally.extended_mos_models
            for block_number, starts in tally.starts.items():
                total.starts[block_number] += starts
            for metric, parts_by_block in tally._parts.items():
                for block_number, parts in parts_by_block.items():
                    total._parts[metric][block_number] += parts
        return total

    def add_row(self, block_number: int, row: Sequence[Any]) -> None:
        """Adds a row of `_block_query`, from its kind to its last sum."""
        kind, mos_model, extended_mos_model, first, last, count, *totals = row
        status, origin, verdict = _KINDS[kind]
        if mos_model:
            self.mos_models.add(mos_model)
        if extended_mos_model:
            self.extended_mos_models.add(extended_mos_model)
        self.counts.update({"sessions": count, status: count, origin: count})
        if status == "invalid":
            return
        self.starts[block_number] += filter(None, map(_as_time, (first, last)))
        if verdict == UNSCORED:
            self.counts["unscored"] += count
        # x is 1 for a failed or good session and 0 for any other, so Σx² equals Σx.
        failed = count if status == "failed" else 0
        good = count if verdict in (GOOD, UNSCORED) else 0
        self._parts["failure_pct"][block_number].append(_sums_of_mean(count, failed, failed))
        self._parts["good_pct"][block_number].append(_sums_of_mean(count if verdict else 0, good, good))
        values = (float(total or 0) for total in totals)
        for metric in MEANS:
            n, x, xx = islice(values, 3)
            if n:
                self._parts[metric][block_number].append(_sums_of_mean(int(n), x, xx))
        for metric in RATIOS:
            n, x, y, xx, xy, yy = islice(values, 6)
            if n:
                self._parts[metric][block_number].append(Sums(int(n), x, y, xx, xy, yy))

    def sums_by_block(self, metric: str) -> dict[int, Sums]:
        """Returns a metric's sums by the block's number, leaving out blocks without a valid session."""
        return {block_number: add_sums(parts) for block_number, parts in self._parts[metric].items()}


def read_tallies(
    store: Store, selection: Selection, by: Sequence[str]
) -> tuple[list[TimeBlock], list[tuple[Group, Tally]]]:
    """Returns the blocks of time, and each group with its tally, sorted by group.

    A damaged session is left out, with a warning.
    """
    groupings = list(dict.fromkeys(map(parse_grouping, by)))
    blocks = time_blocks(store, selection)
    with_tags = any(map(is_by_tag, groupings))
    thresholds = selection.thresholds
    all_terms = host_terms(thresholds) if "media_host" in groupings else [session_terms(thresholds)]
    conditions = [
        *replace(selection, since=None, until=None).conditions(),
        sessions.c.started_at >= sa.bindparam("since"),
        sessions.c.started_at < sa.bindparam("until"),
    ]
    queries = [
        _block_query(terms, groupings, conditions, _kind(terms, with_tags=with_tags)) for terms in all_terms
    ]
    is_damaged = _kind(session_terms(thresholds), with_tags=with_tags).is_(None)

    def read_block(block: TimeBlock) -> list[Sequence[Any]]:
        in_block = replace(selection, since=block.since, until=block.until)
        with store.transaction() as connection:
            rows = [row for query in queries for row in connection.execute(query, block._asdict())]
            undamaged: list[Sequence[Any]] = [row for row in rows if row[len(groupings)] is not None]
            if len(undamaged) < len(rows):
                _warn_of_damaged(connection, in_block, is_damaged)
        return undamaged

    tallies: defaultdict[tuple[GroupValue, ...], Tally] = defaultdict(Tally)
    with ThreadPoolExecutor(THREADS) as pool:
        for block_number, rows in enumerate(pool.map(read_block, blocks)):
            for row in rows:
                key = tuple(group_value(name, row[i], selection.zone) for i, name in enumerate(groupings))
                tallies[key].add_row(block_number, row[len(groupings) :])
    if selection.hosts and "media_host" in groupings:
        # The other hosts of these sessions would appear with only a part of their own.
        index = groupings.index("media_host")
        tallies = defaultdict(
            Tally, {key: each for key, each in tallies.items() if key[index] in selection.hosts}
        )
    # None sorts last. Only a damaged column mixes numbers with text.
    keys = sorted(tallies, key=lambda key: [(value is None, isinstance(value, str), value) for value in key])
    return blocks, [(dict(zip(groupings, key, strict=True)), tallies[key]) for key in keys]


def time_blocks(store: Store, selection: Selection) -> list[TimeBlock]:
    """Cuts the time from the first selected session to the last into equal blocks."""
    started_at = sessions.c.started_at
    # With two limits on one side, SQLite may search its index from the looser one.
    times = sa.select(started_at).where(*select_time(selection, _EARLIEST, _LATEST).conditions())
    with store.transaction() as connection:
        # A session whose time is damaged falls into no block.
        if selection.since is None:
            _warn_of_damaged(connection, replace(selection, until=None), started_at < _EARLIEST)
        if selection.until is None:
            _warn_of_damaged(connection, replace(selection, since=None), started_at > _LATEST)
        first = connection.scalar(times.order_by(started_at).limit(1))
        if first is None:
            return []
        last = connection.execute(times.order_by(started_at.desc()).limit(1)).scalar_one()
    step = (last - first) // BLOCK_COUNT + _MICROSECOND
    end = last + _MICROSECOND
    edges = [first + step * number for number in range(BLOCK_COUNT)] + [end]
    return [TimeBlock(since, min(until, end)) for since, until in pairwise(edges)]


def _block_query(
    terms: Terms, groupings: Sequence[str], conditions: Sequence[Any], kind: sa.ColumnElement[Any]
) -> sa.Select[Any]:
    """Returns the query for one block.

    A row has the group's values, a kind and two scoring models. Then come the first and last start of such
    sessions, their number, three sums for each of `MEANS`, and six for each of `RATIOS`.
    """
    keys: list[Any] = [terms.host if name == "media_host" else grouping_column(name) for name in groupings]
    keys += [kind, sessions.c.mos_model, sessions.c.extended_mos_model]
    # As an integer, the square of a damaged count could overflow, and the whole query would fail.
    values: list[Any] = [sa.cast(terms.means[metric], sa.Double) for metric in MEANS]
    values += [term for metric in RATIOS for term in terms.ratios[metric]]
    labelled = [term.label(f"term_{n}") for n, term in enumerate([*keys, _RAW_TIME, *values])]
    # The offset stops the database from copying each term into every sum that uses it, at twice the cost.
    rows = sa.select(*labelled).select_from(terms.source).where(*conditions).offset(0).subquery()

    columns = iter(rows.c)
    keys, time = list(islice(columns, len(keys))), next(columns)
    count, total = sa.func.count, sa.func.sum
    sums: list[Any] = [sa.func.min(time), sa.func.max(time), count()]
    for value in islice(columns, len(MEANS)):
        sums += [count(value), total(value), total(value * value)]
    for _ in RATIOS:
        x, y = islice(columns, 2)
        sums += [count(x), total(x), total(y), total(x * x), total(x * y), total(y * y)]
    return sa.select(*keys, *sums).group_by(*keys)


def _as_time(raw: datetime | str) -> datetime | None:
    try:
        time = raw if isinstance(raw, datetime) else datetime.fromisoformat(raw)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


def _kind(terms: Terms, *, with_tags: bool) -> sa.ColumnElement[Any]:
    """Returns a session's index in `_KINDS`, or null if a value that a summary takes from it is impossible.

    A null value is possible. Text in a column of numbers, which SQLite allows, lies in no range.
    """

    def index(term: sa.ColumnElement[Any], names: Sequence[str]) -> sa.ColumnElement[Any]:
        return sa.case({name: number for number, name in enumerate(names)}, value=term)

    faults: list[Any] = [~sessions.c[name].between(*range_of(name)) for name in SUMMED_COLUMNS]
    if with_tags:
        faults.append(~IsJson(sessions.c.tags))
    status_and_origin = index(terms.status, _STATUSES) * len(_ORIGINS) + index(sessions.c.origin, _ORIGINS)
    kind = status_and_origin * len(_VERDICTS) + sa.func.coalesce(terms.verdict, 0)
    return sa.case((sa.or_(*faults), sa.null()), else_=kind)


def _warn_of_damaged(
    connection: sa.Connection, selection: Selection, is_damaged: sa.ColumnElement[bool]
) -> None:
    """Warns about each selected session that `is_damaged` matches. Reading such a row gives the warning."""
    read_undamaged(connection, sessions.select().where(*selection.conditions(), is_damaged), checked_rows)


def _sums_of_mean(n: int, x: float, xx: float) -> Sums:
    """Completes the sums for a mean, where every session's y is 1."""
    return Sums(n=n, x=x, y=n, xx=xx, xy=x, yy=n)
