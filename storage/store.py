"""Reads and writes sessions and their recordings."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from storage.address import check_file, is_sqlite, store_name, store_url
from storage.codec import SESSION, pack, unpack
from storage.engine import make_engine
from storage.errors import RecordError, StoreAddressError, StoreError
from storage.query.selection import EVERYTHING, Selection
from storage.recording import Recording
from storage.schema import LISTS, recordings, sessions
from storage.session import SAMPLE, Session
from storage.upgrade import hold_schema, upgrade


class Store:
    """Opens the store at a path or URL. Only `create=True` makes one where there is none."""

    def __init__(self, address: str | Path, *, create: bool = False, lock_wait_s: float = 30) -> None:
        self.url = store_url(str(address))
        self.name = store_name(self.url)
        if is_sqlite(self.url):
            check_file(self.url, create=create)
        self._engine = make_engine(self.url, lock_wait_s)
        try:
            with self._explained():
                upgrade(self._engine, self.name, create=create)
        except StoreError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()

    def save(
        self, session: Session, recording: Recording | None = None, *, replace_recording: bool = False
    ) -> None:
        """Writes all of a session or nothing. One that is there is replaced, its recording on request."""
        packed = recording and pack(recording)
        with self.transaction(writes=True) as connection:
            update = sessions.update().where(sessions.c.id == session.id)
            is_new = not connection.execute(update, _scalars(session)).rowcount
            if is_new:
                connection.execute(sessions.insert(), _scalars(session))
            else:
                for table in (*LISTS.values(), *([recordings] if packed and replace_recording else [])):
                    connection.execute(table.delete().where(table.c.session_id == session.id))
            if packed and (is_new or replace_recording):
                connection.execute(recordings.insert(), {"session_id": session.id, "json_gz": packed})
            _insert_lists(connection, [session])

    def add_missing(self, batch: Sequence[tuple[Session, bytes | None]]) -> int:
        """Adds the sessions and packed recordings that the store lacks, and returns how many sessions."""
        new = {session.id: session for session, _ in batch}
        packed = {session.id: data for session, data in batch if data is not None}
        with self.transaction(writes=True) as connection:
            for known in connection.scalars(sa.select(sessions.c.id).where(sessions.c.id.in_(new))).all():
                del new[known]
            recorded = sa.select(recordings.c.session_id).where(recordings.c.session_id.in_(packed))
            for known in connection.scalars(recorded).all():
                del packed[known]
            _insert(connection, sessions, map(_scalars, new.values()))
            _insert(connection, recordings, ({"session_id": k, "json_gz": v} for k, v in packed.items()))
            _insert_lists(connection, list(new.values()))
        return len(new)

    def session(self, id_prefix: str) -> Session:
        """The whole session whose id starts with `id_prefix`."""
        prefix = id_prefix.strip().lower()
        with self.transaction() as connection:
            matching = sessions.select().where(sessions.c.id.between(prefix, f"{prefix}z")).limit(2)
            found = connection.execute(matching).mappings().all() if prefix.isalnum() else []
            if len(found) != 1:
                problem = "more than one session's id starts" if found else "no session's id starts"
                raise StoreAddressError(f"{problem} with {id_prefix!r}; `qoelab sessions` lists them")
            return with_lists(connection, found)[0]

    def latest(
        self, limit: int, selection: Selection = EVERYTHING, lists: Iterable[str] = ()
    ) -> list[Session]:
        """The newest sessions first, with only these of their lists."""
        query = sessions.select().where(*selection.conditions()).order_by(sessions.c.started_at.desc())
        with self.transaction() as connection:
            return with_lists(connection, connection.execute(query.limit(limit)).mappings().all(), lists)

    def keeping_sample_apart(self, selection: Selection) -> Selection:
        """The shipped sample comes with the user's own sessions only where it is asked for by name."""
        if selection.id or SAMPLE in (*selection.probes, selection.origin):
            return selection
        both = (Selection(probes=(SAMPLE,), origin=SAMPLE), Selection(without_sample=True))
        return replace(selection, without_sample=all(self.latest(1, each) for each in both))

    def count(self) -> int:
        with self.transaction() as connection:
            return connection.execute(sa.select(sa.func.count()).select_from(sessions)).scalar_one()

    def ids(self) -> list[str]:
        with self.transaction() as connection:
            return list(connection.scalars(sa.select(sessions.c.id)))

    def recording(self, session_id: str) -> Recording:
        data = self.packed_recording(session_id)
        if data is None:
            raise StoreAddressError(
                f"session {session_id} has no recording: retention dropped it, or it was imported without"
            )
        return unpack(data)

    def packed_recording(self, session_id: str) -> bytes | None:
        with self.transaction() as connection:
            query = sa.select(recordings.c.json_gz).where(recordings.c.session_id == session_id)
            data: bytes | None = connection.scalar(query)
        return data

    @contextlib.contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[sa.Connection]:
        """Keep it short: while one reads an SQLite file, nothing can be written to it."""
        with self._explained(), self._engine.execution_options(writes=writes).begin() as connection:
            if writes:
                hold_schema(connection, self.name)
            yield connection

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


def with_lists(
    connection: sa.Connection, rows: Sequence[Mapping[Any, Any]], fields: Iterable[str] = LISTS
) -> list[Session]:
    """Sessions from their rows, with these of their lists."""
    values: dict[str, dict[str, Any]] = {
        row["id"]: dict(row) | {field: [] for field in LISTS} for row in rows
    }
    for field in fields:
        table = LISTS[field]
        query = table.select().where(table.c.session_id.in_(values)).order_by(*table.primary_key)
        for item in connection.execute(query).mappings():
            values[item["session_id"]][field].append(dict(item))
    return list(map(SESSION.validate_python, values.values()))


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
