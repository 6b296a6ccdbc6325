"""Sessions a page at a time, and the worst of the newest."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from storage.errors import RequestError
from storage.query.selection import Selection
from storage.schema import sessions
from storage.session import Session
from storage.store import Store, with_lists

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_c = sessions.c


def page(
    store: Store, selection: Selection, limit: int, cursor: str | None, lists: Sequence[str] = ()
) -> tuple[list[Session], str | None]:
    """The newest first, and the next page's cursor. Sessions that arrive meanwhile shift nothing."""
    conditions = selection.conditions()
    if cursor:
        time, last_id = _place(cursor)
        conditions = [
            *replace(selection, until=time + _TICK).conditions(),
            (_c.started_at < time) | (_c.id < last_id),
        ]
    query = sessions.select().where(*conditions).order_by(_c.started_at.desc(), _c.id.desc())
    found = _read(store, query.limit(limit + 1), lists)
    last = found[limit - 1] if len(found) > limit else None
    return found[:limit], f"{(last.started_at - _EPOCH) // _TICK}_{last.id}" if last else None


def worst_recent(store: Store, selection: Selection, count: int, among: int) -> list[Session]:
    """The lowest scores, after the newest failures, which get at most a third of the places. With pings."""
    newest = sa.select(_c.id).where(*selection.conditions()).order_by(_c.started_at.desc()).limit(among)
    recent = sessions.select().where(_c.id.in_(newest))
    failed = _read(
        store, recent.where(_c.status == "failed").order_by(_c.started_at.desc()).limit(count // 3)
    )
    return failed + _read(
        store, recent.where(_c.mos.is_not(None)).order_by(_c.mos).limit(count - len(failed))
    )


def _place(cursor: str) -> tuple[datetime, str]:
    ticks, _, last_id = cursor.partition("_")
    try:
        return _EPOCH + (int(ticks) + 1) * _TICK - _TICK, last_id  # a tick later must exist too
    except (ValueError, OverflowError):
        raise RequestError("the cursor is not one that a page gave") from None


def _read(store: Store, query: sa.Executable, lists: Sequence[str] = ("pings",)) -> list[Session]:
    with store.transaction() as connection:
        return with_lists(connection, connection.execute(query).mappings().all(), lists)
