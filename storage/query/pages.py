"""Sessions a page at a time, and the worst of the newest."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from storage.errors import InputError
from storage.query.selection import Selection
from storage.schema import sessions
from storage.session import Session
from storage.store import Store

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
    found = store.read_sessions(query.limit(limit), lists)
    # A page that is short of a damaged session need not be the last.
    with store.transaction() as connection:
        has_more = connection.scalar(query.with_only_columns(_c.id).offset(limit).limit(1)) is not None
    if not (found and has_more):
        return found, None
    return found, f"{(found[-1].started_at - _EPOCH) // _TICK}_{found[-1].id}"


def worst_recent(store: Store, selection: Selection, count: int, among: int) -> list[Session]:
    """The lowest scores, after the newest failures, which get at most a third of the places. With pings."""
    newest = sa.select(_c.id).where(*selection.conditions()).order_by(_c.started_at.desc()).limit(among)
    recent = sessions.select().where(_c.id.in_(newest))
    failures = recent.where(_c.status == "failed").order_by(_c.started_at.desc()).limit(count // 3)
    failed = store.read_sessions(failures, ["pings"])
    lowest = recent.where(_c.mos.is_not(None)).order_by(_c.mos).limit(count - len(failed))
    return failed + store.read_sessions(lowest, ["pings"])


def _place(cursor: str) -> tuple[datetime, str]:
    ticks, _, last_id = cursor.partition("_")
    try:
        return _EPOCH + (int(ticks) + 1) * _TICK - _TICK, last_id  # a tick later must exist too
    except (ValueError, OverflowError):
        raise InputError("the cursor is not one that a page gave") from None
