"""Builds sessions to put into a store, and runs SQL on a store directly."""

import uuid
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from collector.derive.session import derive_session
from storage.address import store_url
from storage.recording import Ping
from storage.session import Session
from tests.viewing import MODEL, exchange, har, recording, started

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def measured(**fields):
    """Returns a whole session, and its recording."""
    pings = (Ping(1, "192.0.2.1", "icmp", False, "reply", 3.0), Ping(2, "192.0.2.1", "icmp", False, "lost"))
    log = har(
        exchange("https://cdn.example/1.m4s", 0, 1, 5_000_000),
        exchange("https://cdn.example/2.m4s", 5, 6, 0, status=503),
    )
    fields = {"title": "'); DROP TABLE sessions; --", "plan": {"tags": {"site": "Köln"}}} | fields
    made = recording(started().play(5).stall(2).play(5), pings=pings, har=log, **fields)
    return derive_session(made, MODEL), made


def row(minute=0, *, since=NOON, **fields):
    """Returns a session without lists, which starts that many minutes after `since`."""
    usual = {"probe": "p1", "target": "news", "url": "https://example.com/", "status": "ok", "device": "pc"}
    usual |= {"id": uuid.uuid4().hex, "display_width_px": 1920, "display_height_px": 1080}
    return Session(started_at=since + timedelta(minutes=minute), **usual | fields)


def add(store, *sessions):
    store.add_missing([(session, None) for session in sessions])
    return sessions


def sql(address, query):
    engine = sa.create_engine(store_url(str(address)), poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.execute(sa.text(query))
        return [dict(row) for row in result.mappings()] if result.returns_rows else None
