"""Writes and reads the probes' heartbeats."""

from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Literal

import sqlalchemy as sa

from storage.damage import as_records, read_sound
from storage.errors import StoreAddressError
from storage.fleet.records import Heartbeat
from storage.schema import alerts, probes
from storage.store import Store

_MISSED_BEATS = 3
_as_heartbeats = as_records(Heartbeat)


@dataclass(frozen=True)
class ProbeState:
    beat: Heartbeat
    silent_s: float

    @property
    def patience_s(self) -> float:
        return _MISSED_BEATS * self.beat.every_s

    @property
    def state(self) -> Literal["alive", "silent", "stopped"]:
        if self.beat.stopped:
            return "stopped"
        return "silent" if self.silent_s > self.patience_s else "alive"


def store_time(connection: sa.Connection) -> datetime:
    """The one clock that a fleet shares."""
    if connection.dialect.name == "sqlite":
        return datetime.now(UTC)
    now: datetime = connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
    return now.astimezone(UTC)


def beat(store: Store, heartbeat: Heartbeat) -> Heartbeat | None:
    """Returns the heartbeat that this one replaces."""
    same = probes.c.probe == heartbeat.probe
    with store.transaction(writes=True) as connection:
        before = read_sound(connection, probes.select().where(same), _as_heartbeats)
        now = store_time(connection)
        offset_s = round((datetime.now(UTC) - now).total_seconds(), 1)
        row = asdict(replace(heartbeat, seen_at=now, clock_offset_s=offset_s))
        if not connection.execute(probes.update().where(same), row).rowcount:
            connection.execute(probes.insert(), row)
    return before[0] if before else None


def probe_states(store: Store) -> list[ProbeState]:
    with store.transaction() as connection:
        beats = read_sound(connection, probes.select().order_by(probes.c.probe), _as_heartbeats)
        now = store_time(connection)
    return [ProbeState(each, (now - each.seen_at).total_seconds()) for each in beats]


def forget(store: Store, probe: str) -> None:
    """Its sessions stay. Its own alerts are closed without a message, as nobody is left to post one."""
    with store.transaction(writes=True) as connection:
        own = alerts.update().where(alerts.c.raised_by == probe, alerts.c.cleared_at.is_(None))
        closed = {"cleared_at": store_time(connection), "cleared_summary": "the probe has been forgotten"}
        connection.execute(own, closed | {"posted": 2})
        if not connection.execute(probes.delete().where(probes.c.probe == probe)).rowcount:
            raise StoreAddressError(f"no probe is named {probe!r}; `qoelab probes` lists them")
