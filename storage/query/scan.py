"""Iterates over the selected sessions, the oldest first, in constant memory.

Each batch is a transaction of its own, so that a slow reader does not block the probes' writes.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from storage.damage import Converter, Row, as_sessions, checked_rows, read_undamaged
from storage.query.selection import Selection
from storage.schema import LIST_TABLES, sessions
from storage.session import Session
from storage.store import Store

_Item = TypeVar("_Item")
_ROWS_PER_BATCH = 5000
_SESSIONS_PER_BATCH = 100
# The time as the database holds it, unparsed, so that the scan can continue after a damaged time.
_RAW_TIME = sa.type_coerce(sessions.c.started_at, sa.types.NullType())


def row_batches(store: Store, selection: Selection) -> Iterator[list[Row]]:
    """Yields batches of rows of the `sessions` table, which is much quicker than reading `Session`s."""
    return _batches(store, selection, _ROWS_PER_BATCH, checked_rows)


def sessions_with_lists(store: Store, selection: Selection) -> Iterator[Session]:
    """Yields each session with all of its lists."""
    with_all_lists = partial(as_sessions, lists=tuple(LIST_TABLES))
    for batch in _batches(store, selection, _SESSIONS_PER_BATCH, with_all_lists):
        yield from batch


def _batches(
    store: Store, selection: Selection, size: int, convert: Converter[_Item]
) -> Iterator[list[_Item]]:
    """Yields converted batches. Each starts after the time and id of the last row of the one before."""
    conditions = selection.conditions()
    while True:
        query = sessions.select().where(*conditions).order_by(sessions.c.started_at, sessions.c.id)
        with store.transaction() as connection:
            batch = read_undamaged(connection, query.limit(size), convert)
            last_key = query.with_only_columns(_RAW_TIME, sessions.c.id).offset(size - 1).limit(1)
            last = connection.execute(last_key).first()
        if batch:
            yield batch
        if last is None:
            return
        last_time, last_id = sa.literal(last[0]), last[1]
        conditions = [
            *replace(selection, since=None).conditions(),
            last_time <= _RAW_TIME,
            (last_time < _RAW_TIME) | (sessions.c.id > last_id),
        ]
