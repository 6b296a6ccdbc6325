"""Reads and writes sessions and their recordings."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from storage.address import (
    check_file,
    create_private_file,
    is_read_only_file,
    is_sqlite,
    store_name,
    store_url,
)
from storage.codec import pack, unpack
from storage.damage import DamageError, as_sessions, read_one, read_sound
from storage.engine import make_engine
from storage.errors import RecordError, StoreAddressError, StoreError
from storage.query.selection import EVERYTHING, Selection
from storage.recording import Recording
from storage.schema import LISTS, SESSION_PARTS, recordings, sessions
from storage.session import SAMPLE, Session
from storage.upgrade import hold_schema, is_outdated, migrate


class Store:
    """The store at a path or a URL. Only `create=True` makes one where there is none.

    A store of an older release is migrated. If its file may only be read, a temporary copy is used.
    """

    def __init__(self, address: str | Path, *, create: bool = False, lock_wait_s: float = 30) -> None:
        self.address = str(address)
        self.url = store_url(self.address)
        self.name = store_name(self.url)
        self._copy: tempfile.TemporaryDirectory[str] | None = None
        if is_sqlite(self.url):
            check_file(self.url, create=create)
            create_private_file(self.url)
        self._engine = make_engine(self.url, lock_wait_s)
        try:
            with self._explained():
                if is_outdated(self._engine, self.name, create=create):
                    if not create and is_read_only_file(self.url):
                        self._switch_to_copy(lock_wait_s)
                    migrate(self._engine, self.name)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.disconnect()
        if self._copy:
            self._copy.cleanup()

    def disconnect(self) -> None:
        """Closes the connections before a long pause. The next use opens a new one."""
        self._engine.dispose()

    def save(
        self, session: Session, recording: Recording | None = None, *, replace_recording: bool = False
    ) -> None:
        """Writes all of a session or nothing. One that is there is replaced, its recording on request."""
        packed = recording and pack(recording)
        with self.transaction(writes=True) as connection:
            if not is_sqlite(self.url):
                # A command and a daemon can take the same file from the spool at once.
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(session.id))))
            update = sessions.update().where(sessions.c.id == session.id)
            is_new = not connection.execute(update, _scalars(session)).rowcount
            if is_new:
                connection.execute(sessions.insert(), _scalars(session))
            takes_recording = packed and (is_new or replace_recording)
            delete_parts(connection, SESSION_PARTS if takes_recording else LISTS.values(), [session.id])
            if takes_recording:
                connection.execute(recordings.insert(), {"session_id": session.id, "json_gz": packed})
            _insert_lists(connection, [session])

    def add_missing(self, batch: Sequence[tuple[Session, bytes | None]]) -> int:
        """Adds the sessions and packed recordings that the store lacks, and returns how many sessions."""
        new = {session.id: session for session, _ in batch}
        packed = {session.id: data for session, data in batch if data is not None}
        with self.transaction(writes=True) as connection:
            for known in connection.scalars(sa.select(sessions.c.id).where(sessions.c.id.in_(new))).all():
                del new[known]
            # A session that was deleted in another SQLite client has left its lists behind.
            delete_parts(connection, LISTS.values(), list(new))
            recorded = sa.select(recordings.c.session_id).where(recordings.c.session_id.in_(packed))
            for known in connection.scalars(recorded).all():
                del packed[known]
            _insert(connection, sessions, map(_scalars, new.values()))
            _insert(connection, recordings, ({"session_id": k, "json_gz": v} for k, v in packed.items()))
            _insert_lists(connection, list(new.values()))
        return len(new)

    def full_id(self, id_prefix: str) -> str:
        """Returns the id of the one session whose id starts with `id_prefix`."""
        prefix = id_prefix.strip().lower()
        matching = sa.select(sessions.c.id).where(sessions.c.id.between(prefix, f"{prefix}z")).limit(2)
        with self.transaction() as connection:
            found: Sequence[str] = connection.scalars(matching).all() if prefix.isalnum() else []
        if len(found) != 1:
            problem = "more than one session's id starts" if found else "no session's id starts"
            raise StoreAddressError(f"{problem} with {id_prefix!r}; `qoelab sessions` lists them")
        return found[0]

    def session(self, id_prefix: str) -> Session:
        """Returns the whole session whose id starts with `id_prefix`. Raises RecordError if it is damaged."""
        session_id = self.full_id(id_prefix)
        try:
            with self.transaction() as connection:
                found = read_one(
                    connection, sessions.c.id, session_id, partial(as_sessions, lists=tuple(LISTS))
                )
        except DamageError as error:
            raise RecordError(f"session {session_id} is damaged: {error}") from error
        if not found:
            raise StoreAddressError(f"session {session_id} has just been deleted")
        return found[0]

    def latest(
        self, limit: int, selection: Selection = EVERYTHING, lists: Sequence[str] = ()
    ) -> list[Session]:
        """Returns the newest sessions first, with only these of their lists."""
        query = sessions.select().where(*selection.conditions()).order_by(sessions.c.started_at.desc())
        return self.read_sessions(query.limit(limit), lists)

    def read_sessions(self, query: sa.Select[Any], lists: Sequence[str] = ()) -> list[Session]:
        """Returns the sessions of a query on `sessions`. A damaged one is left out, with a warning."""
        with self.transaction() as connection:
            return read_sound(connection, query, partial(as_sessions, lists=lists))

    def keeping_sample_apart(self, selection: Selection) -> Selection:
        """The shipped sample comes with the user's own sessions only where it is asked for by name."""
        if selection.id or SAMPLE in (*selection.probes, selection.origin):
            return selection
        both = (Selection(probes=(SAMPLE,), origin=SAMPLE), Selection(without_sample=True))
        return replace(selection, without_sample=all(self.ids(each, limit=1) for each in both))

    def count(self) -> int:
        with self.transaction() as connection:
            return connection.execute(sa.select(sa.func.count()).select_from(sessions)).scalar_one()

    def ids(self, selection: Selection = EVERYTHING, limit: int | None = None) -> list[str]:
        query = sa.select(sessions.c.id).where(*selection.conditions()).limit(limit)
        with self.transaction() as connection:
            return list(connection.scalars(query))

    def recording(self, session_id: str) -> Recording:
        data = self.packed_recording(session_id)
        if data is None:
            raise StoreAddressError(
                f"session {session_id} has no recording: retention dropped it, or it was imported without"
            )
        return unpack(data)

    def packed_recording(self, session_id: str) -> bytes | None:
        with self.transaction() as connection:
            # The cast is for an SQLite cell into which text or a number was put.
            packed = sa.cast(recordings.c.json_gz, sa.LargeBinary)
            query = sa.select(packed).where(recordings.c.session_id == session_id)
            data: bytes | None = connection.scalar(query)
        return data

    @contextlib.contextmanager
    def transaction(self, *, writes: bool = False, busy_s: float = 0) -> Iterator[sa.Connection]:
        """Yields a connection in a transaction. Keep it short: while one reads SQLite, nothing is written.

        `busy_s` is how long its statements may take, where that can be more than some seconds.
        """
        if writes and self._copy:
            raise StoreError(f"the store {self.name} may only be read")
        engine = self._engine.execution_options(writes=writes, busy_s=busy_s)
        with self._explained(), engine.begin() as connection:
            if writes:
                hold_schema(connection, self.name)
            yield connection

    def _switch_to_copy(self, lock_wait_s: float) -> None:
        self._copy = tempfile.TemporaryDirectory(prefix="qoelab-store-")
        try:
            file = shutil.copyfile(self.name, Path(self._copy.name, "upgraded.db"))
        except OSError as error:
            raise StoreError(
                f"{self.name} is from an older qoelab and may only be read, so a copy must be upgraded, "
                f"but none can be made in {tempfile.gettempdir()}: {error.strerror}"
            ) from error
        self.disconnect()
        self.url = self.url.set(database=str(file))
        self._engine = make_engine(self.url, lock_wait_s)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            if "not a database" in cause:
                raise StoreAddressError(f"{self.name} is not a qoelab store") from error
            if re.match("invalid (connection option|\\w+ value)", cause):
                raise StoreAddressError(f"the store's URL has an {cause}") from error
            if isinstance(error, sa.exc.IntegrityError | sa.exc.DataError):
                raise RecordError(f"the store {self.name} refused a record: {cause}") from error
            raise StoreError(f"the store {self.name} cannot be used: {cause}") from error
        except sa.exc.TimeoutError as error:
            raise StoreError(
                f"the store {self.name} cannot be used: all connections to it are busy"
            ) from error


def delete_parts(connection: sa.Connection, tables: Iterable[sa.Table], ids: Sequence[str]) -> None:
    for table in tables:
        connection.execute(table.delete().where(table.c.session_id.in_(ids)))


def _scalars(session: Session) -> dict[str, Any]:
    return {column.name: getattr(session, column.name) for column in sessions.columns}


def _insert_lists(connection: sa.Connection, batch: Sequence[Session]) -> None:
    for field, table in LISTS.items():
        rows = (
            vars(item) | {"session_id": session.id, "number": number}
            for session in batch
            for number, item in enumerate(getattr(session, field))
        )
        _insert(connection, table, rows)


def _insert(connection: sa.Connection, table: sa.Table, rows: Iterable[dict[str, Any]]) -> None:
    if listed := list(rows):
        connection.execute(table.insert(), listed)
