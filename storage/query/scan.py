"""Goes through the selected sessions, the oldest first, in constant memory.

Each batch is a transaction of its own, so that a slow reader keeps no probe from writing.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import sqlalchemy as sa

from storage.query.selection import Selection
from storage.schema import sessions
from storage.session import Session
from storage.store import Store, with_lists

Row = sa.Row[*tuple[Any, ...]]
_Item = TypeVar("_Item")


def row_batches(store: Store, selection: Selection) -> Iterator[list[Row]]:
    """The scalars only, in the order of the table's columns."""
    return _batches(store, selection, 5000, lambda connection, rows: list(rows))


def whole_sessions(store: Store, selection: Selection) -> Iterator[Session]:
    for batch in _batches(
        store, selection, 100, lambda connection, rows: with_lists(connection, [row._mapping for row in rows])
    ):
        yield from batch


def _batches(
    store: Store,
    selection: Selection,
    size: int,
    complete: Callable[[sa.Connection, Sequence[Row]], list[_Item]],
) -> Iterator[list[_Item]]:
    c = sessions.c
    conditions = selection.conditions()
    while True:
        query = sessions.select().where(*conditions).order_by(c.started_at, c.id).limit(size)
        with store.transaction() as connection:
            rows = connection.execute(query).all()
            batch = complete(connection, rows)
        if not rows:
            return
        yield batch
        last = rows[-1]
        later = (c.started_at > last.started_at) | (c.id > last.id)
        conditions = [*replace(selection, since=last.started_at).conditions(), later]
