"""Reads the sessions that the dashboard lists: a page at a time, or the worst."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from storage.address import is_sqlite
from storage.errors import InputError
from storage.query.selection import Selection
from storage.schema import sessions
from storage.session import Session
from storage.store import Store

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_BAD_CURSOR = "the cursor is not one that a page gave"

# The orders of a listing. One that is named after a metric has the worst first, and the unknown last.
# "worst" has the failures first, and then goes by the MOS.
SORTS: dict[str, sa.ColumnElement[Any]] = {
    "newest": sessions.c.started_at.desc(),
    "oldest": sessions.c.started_at.asc(),
    "worst": sa.case((sessions.c.status == "failed", 0), else_=sessions.c.mos).asc().nulls_last(),
    "mos": sessions.c.mos.asc().nulls_last(),
    "extended_mos": sessions.c.extended_mos.asc().nulls_last(),
    "startup_delay_s": sessions.c.startup_delay_s.desc().nulls_last(),
    "stall_duration_s": sessions.c.stall_duration_s.desc().nulls_last(),
    "error_count": sessions.c.error_count.desc().nulls_last(),
}


@dataclass(frozen=True)
class Page:
    """Some of the `total` selected sessions, and the cursors of the pages before and after them.

    A cursor is None where there is no such page. That of the first page may be empty.
    """

    sessions: list[Session]
    total: int
    previous: str | None
    next: str | None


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
        until = time + _MICROSECOND
        conditions = [
            *replace(selection, until=min(until, selection.until or until)).conditions(),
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


def list_page(
    store: Store, selection: Selection, limit: int, cursor: str | None = None, sort: str = "newest"
) -> Page:
    """Returns a page of up to `limit` sessions, without their lists, in the order of one of `SORTS`.

    Raises InputError for another order, or for a cursor that no page of this order gave.
    """
    if sort not in SORTS:
        raise InputError(f"sessions are sorted by one of {', '.join(SORTS)}, not by {sort!r}")
    total = store.count(selection)
    if sort == "newest":
        on_page, older = read_page(store, selection, limit, cursor)
        newer = _newer_cursor(store, selection, limit, cursor) if cursor else None
        return Page(on_page, total, newer, older)
    if not re.fullmatch("[0-9]{0,12}", cursor or ""):
        raise InputError(_BAD_CURSOR)
    offset = int(cursor or 0)
    return Page(
        _sorted_sessions(store, selection, sort, limit, offset),
        total,
        previous=str(max(offset - limit, 0)) if offset else None,
        next=str(offset + limit) if offset + limit < total else None,
    )


def count_up_to(store: Store, selection: Selection, limit: int) -> int:
    """Returns the number of selected sessions, but stops counting at `limit`."""
    some = sa.select(sessions.c.started_at).where(*selection.conditions()).limit(limit).subquery()
    with store.transaction() as connection:
        return connection.execute(sa.select(sa.func.count()).select_from(some)).scalar_one()


def worst_sessions(store: Store, selection: Selection, count: int) -> list[Session]:
    """Returns the `count` worst of all the selected sessions, without their lists.

    The newest failures come first, and the lowest scores follow. The failures make up a third of `count`,
    or more where the scores are too few.
    """

    def with_status(status: str, sort: str) -> list[Session]:
        if selection.statuses and status not in selection.statuses:
            return []
        return _sorted_sessions(store, replace(selection, statuses=(status,)), sort, count, 0)

    scored = [session for session in with_status("ok", "mos") if session.mos is not None]
    failed = with_status("failed", "newest")[: max(count // 3, count - len(scored))]
    return failed + scored[: count - len(failed)]


def _sorted_sessions(store: Store, selection: Selection, sort: str, limit: int, offset: int) -> list[Session]:
    order = [SORTS[sort]]
    if sort not in ("newest", "oldest"):
        order.append(SORTS["newest"])
    # SQLite sorts far quicker if it needs only its index, which has the row's number and not the id.
    key = sa.literal_column("sessions.rowid") if is_sqlite(store.url) else sessions.c.id
    keys = sa.select(key).select_from(sessions).where(*selection.conditions()).correlate(None)
    on_page = keys.order_by(*order, key).offset(offset).limit(limit)
    return store.read_sessions(sessions.select().where(key.in_(on_page)).order_by(*order, key))


def _newer_cursor(store: Store, selection: Selection, limit: int, cursor: str) -> str:
    """Returns the cursor of the page before that of `cursor`. It is empty if that is the first page."""
    time, last_id = _parse_cursor(cursor)
    newer = sessions.select().where(
        *replace(selection, since=max(time, selection.since or time)).conditions(),
        (sessions.c.started_at > time) | (sessions.c.id >= last_id),
    )
    found = store.read_sessions(newer.order_by(sessions.c.started_at, sessions.c.id).offset(limit).limit(1))
    return _cursor_after(found[0]) if found else ""


def _cursor_after(session: Session) -> str:
    return f"{(session.started_at - _EPOCH) // _MICROSECOND}_{session.id}"


def _parse_cursor(cursor: str) -> tuple[datetime, str]:
    microseconds, _, last_id = cursor.partition("_")
    try:
        # `read_page` adds a microsecond to this time. Adding it here too catches an overflow in that sum.
        just_after = _EPOCH + (int(microseconds) + 1) * _MICROSECOND
        return just_after - _MICROSECOND, last_id
    except (ValueError, OverflowError):
        raise InputError(_BAD_CURSOR) from None
