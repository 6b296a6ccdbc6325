"""Keeps alerts, so that each fires and clears once, across restarts and among many probes."""

import contextlib
from dataclasses import asdict
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from storage.damage import as_records, read_sound
from storage.errors import RecordError
from storage.fleet.heartbeats import store_time
from storage.fleet.records import Alert
from storage.schema import alerts
from storage.store import Store

_CLAIM = timedelta(minutes=2)
_OPEN = alerts.c.cleared_at.is_(None)
_UNPOSTED = (alerts.c.posted == 0) | ((alerts.c.posted == 1) & ~_OPEN)
_as_alerts = as_records(Alert)


def all_alerts(store: Store) -> list[Alert]:
    return _select(store, alerts.select().order_by(alerts.c.fired_at))


def open_alerts(store: Store) -> list[Alert]:
    return _select(store, alerts.select().where(_OPEN).order_by(alerts.c.fired_at))


def latest_alerts(store: Store, limit: int) -> list[Alert]:
    """The open ones first, and the newest first among each."""
    return _select(store, alerts.select().order_by(_OPEN.desc(), alerts.c.fired_at.desc()).limit(limit))


def unposted_alerts(store: Store) -> list[Alert]:
    return _select(store, alerts.select().where(alerts.c.posted < 2, _UNPOSTED).order_by(alerts.c.fired_at))


def fire(store: Store, alert: Alert) -> bool:
    """False where the same rule is already firing for the same subject, which a unique index decides."""
    with contextlib.suppress(RecordError):
        with store.transaction(writes=True) as connection:
            connection.execute(alerts.insert(), asdict(alert))
        return True
    return False


def clear(store: Store, alert: Alert) -> bool:
    """False where another probe has just done so."""
    with store.transaction(writes=True) as connection:
        update = alerts.update().where(alerts.c.id == alert.id, _OPEN)
        change = {"cleared_at": alert.cleared_at, "cleared_summary": alert.cleared_summary}
        return bool(connection.execute(update, change).rowcount)


def claim(store: Store, alert: Alert) -> bool:
    """Whether this probe, and no other, is to post the alert's next message."""
    with store.transaction(writes=True) as connection:
        now = store_time(connection)
        free = alerts.c.claimed_until.is_(None) | (alerts.c.claimed_until < now)
        update = alerts.update().where(alerts.c.id == alert.id, alerts.c.posted == alert.posted, free)
        return bool(connection.execute(update, {"claimed_until": now + _CLAIM}).rowcount)


def release(store: Store, alert_id: str, *, posted: int) -> None:
    with store.transaction(writes=True) as connection:
        update = alerts.update().where(alerts.c.id == alert_id, alerts.c.posted <= posted)
        connection.execute(update, {"posted": posted, "claimed_until": None})


def reword(store: Store, alert: Alert) -> None:
    """Saves the alert's target and evidence, and leaves its state as it is."""
    with store.transaction(writes=True) as connection:
        update = alerts.update().where(alerts.c.id == alert.id)
        connection.execute(update, {"target": alert.target, "evidence": alert.evidence})


def _select(store: Store, query: sa.Select[Any]) -> list[Alert]:
    with store.transaction() as connection:
        return read_sound(connection, query, _as_alerts)
