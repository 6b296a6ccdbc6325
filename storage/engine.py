"""Turns what a user gave as the store into a connection to it."""

import sqlite3
from pathlib import Path

import sqlalchemy as sa

from storage.errors import StoreAddressError

BUSY_TIMEOUT_S = 30


def store_url(address: str) -> sa.URL:
    """An SQLAlchemy URL, or the path of an SQLite file."""
    if "://" not in address:
        url = sa.URL.create("sqlite", database=address)
    else:
        try:
            url = sa.make_url(address)
        except (sa.exc.ArgumentError, ValueError) as error:
            raise StoreAddressError("the store's URL is malformed") from error
    if url.get_backend_name() != "sqlite":
        raise StoreAddressError(f"the store must be an SQLite file, not {url.get_backend_name()}")
    if url.database in (None, "", ":memory:"):
        raise StoreAddressError("the store needs a file name, or nothing would be kept")
    return url.set(drivername="sqlite", database=str(Path(url.database or "").expanduser().absolute()))


def make_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, connect_args={"timeout": BUSY_TIMEOUT_S}, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: object) -> None:
        # Python's own transaction handling leaves DDL and reads outside transactions.
        connection.isolation_level = None
        connection.execute("PRAGMA foreign_keys = ON")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A reader that turns writer fails at once when another writes; one that says so first waits its turn.
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
        )

    return engine
