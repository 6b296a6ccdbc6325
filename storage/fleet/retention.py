"""Drops old recordings, and keeps their sessions."""

from datetime import timedelta

import sqlalchemy as sa

from storage.fleet.heartbeats import store_time
from storage.query.selection import Selection
from storage.schema import recordings, sessions
from storage.store import Store

BATCH = 500


def drop_old_recordings(store: Store, probe: str, days: int) -> int:
    """Up to a batch of those that `probe` measured: its setting must not reach the rest of a fleet."""
    with store.transaction() as connection:
        until = store_time(connection) - timedelta(days=days)
        old = Selection(until=until, probes=(probe,), origin="measured").conditions()
        query = sa.select(recordings.c.session_id).join(sessions).where(*old).limit(BATCH)
        ids = connection.scalars(query).all()
    if not ids:
        return 0
    with store.transaction(writes=True) as connection:
        return connection.execute(recordings.delete().where(recordings.c.session_id.in_(ids))).rowcount
