"""Reads the sessions that the dashboard lists: a page at a time, or the worst of the newest."""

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
_MICROSECOND = timedelta(microseconds=1)


def read_page(
    store: Store, selection: Selection, limit: int, cursor: str | None, lists: Sequence[str] = ()
) -> tuple[list[Session], str | None]:
    """Returns up to `limit` sessions, newest first, and the next page's cursor, or None on the last page.

    A cursor holds the time and id of a page's last session, so sessions that arrive meanwhile shift nothing.
    `lists` is as for `Store.latest`.
    """
    conditions = selection.conditions()
    if cursor:
        time, last_id = _parse_cursor(cursor)
        conditions = [
            *replace(selection, until=time + _MICROSECOND).conditions(),
            (sessions.c.started_at < time) | (sessions.c.id < last_id),
        ]
    query = sessions.select().where(*conditions).order_by(sessions.c.started_at.desc(), sessions.c.id.desc())
    on_page = store.read_sessions(query.limit(limit), lists)
    # A short page need not be the last, because a damaged session is left out of it.
    with store.transaction() as connection:
        first_of_next_page = query.with_only_columns(sessions.c.id).offset(limit).limit(1)
        has_more = connection.scalar(first_of_next_page) is not None
    if not (on_page and has_more):
        return on_page, None
    return on_page, _cursor_after(on_page[-1])


def worst_recent(store: Store, selection: Selection, count: int, among: int) -> list[Session]:
    """Returns the `count` worst of the newest `among` sessions, with their pings.

    The newest failures come first, and make up at most a third of `count`. The lowest scores follow.
    """
    newest = (
        sa.select(sessions.c.id)
        .where(*selection.conditions())
        .order_by(sessions.c.started_at.desc())
        .limit(among)
    )
    recent = sessions.select().where(sessions.c.id.in_(newest))
    failures = (
        recent.where(sessions.c.status == "failed").order_by(sessions.c.started_at.desc()).limit(count // 3)
    )
    failed = store.read_sessions(failures, ["pings"])
    lowest = recent.where(sessions.c.mos.is_not(None)).order_by(sessions.c.mos).limit(count - len(failed))
    return failed + store.read_sessions(lowest, ["pings"])


def _cursor_after(session: Session) -> str:
    return f"{(session.started_at - _EPOCH) // _MICROSECOND}_{session.id}"


def _parse_cursor(cursor: str) -> tuple[datetime, str]:
    microseconds, _, last_id = cursor.partition("_")
    try:
        # `read_page` adds a microsecond to this time. Adding it here too catches an overflow in that sum.
        just_after = _EPOCH + (int(microseconds) + 1) * _MICROSECOND
        return just_after - _MICROSECOND, last_id
    except (ValueError, OverflowError):
        raise InputError("the cursor is not one that a page gave") from None
