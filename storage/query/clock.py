"""Gives a session's start as a number, and its local hour, in SQL that both databases run."""

from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from storage.schema import sessions

_HOUR_S = 3600
_DAY_S = 86_400
_YEAR_S = 365 * _DAY_S


class _EpochSeconds(sa.FunctionElement[int]):
    type = sa.BigInteger()
    inherit_cache = True


@compiles(_EpochSeconds)
def _postgres_seconds(element: _EpochSeconds, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST(floor(date_part('epoch', {compiler.process(element.clauses, **options)})) AS BIGINT)"


@compiles(_EpochSeconds, "sqlite")
def _sqlite_seconds(element: _EpochSeconds, compiler: SQLCompiler, **options: Any) -> str:
    # The fraction of a second is cut off, because SQLite could round it up into the next hour.
    time = f"substr({compiler.process(element.clauses, **options)}, 1, 19)"
    return f"CAST(round((julianday({time}) - 2440587.5) * {_DAY_S}) AS INTEGER)"


# The whole seconds from 1970 to a session's start.
STARTED_S = _EpochSeconds(sessions.c.started_at)


def local_hour(zone: tzinfo) -> sa.ColumnElement[int]:
    """Returns the hour of the day in `zone` at which a session started.

    SQLite has no time zones, so the expression lists each change of the zone's clocks.
    """
    changes = _clock_changes(zone, datetime.now(UTC).year)
    offset_s: Any = _offset_s(zone, 0)
    if changes:
        newest_first = [
            (sessions.c.started_at >= datetime.fromtimestamp(change_s, UTC), _offset_s(zone, change_s))
            for change_s in reversed(changes)
        ]
        offset_s = sa.case(*newest_first, else_=offset_s)
    hour: sa.ColumnElement[int] = (STARTED_S + offset_s) // _HOUR_S % 24
    return hour


@lru_cache(maxsize=16)
def _clock_changes(zone: tzinfo, year: int) -> list[int]:
    """Returns the moments at which the zone's offset changes, from 1970 until well after `year`."""
    changes = []
    for day_s in range(0, (year - 1970 + 3) * _YEAR_S, _DAY_S):
        before, after = day_s, day_s + _DAY_S
        if _offset_s(zone, before) == _offset_s(zone, after):
            continue
        while after - before > 1:
            middle = (before + after) // 2
            if _offset_s(zone, middle) == _offset_s(zone, before):
                before = middle
            else:
                after = middle
        changes.append(after)
    return changes


def _offset_s(zone: tzinfo, epoch_s: int) -> int:
    offset = datetime.fromtimestamp(epoch_s, zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0
