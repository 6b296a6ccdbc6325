"""Reads and writes sessions and their recordings."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from storage.codec import SESSION, pack, unpack
from storage.engine import make_engine, store_url
from storage.errors import StoreAddressError, StoreError
from storage.recording import Recording
from storage.schema import LISTS, recordings, sessions
from storage.session import Session
from storage.upgrade import upgrade


class Store:
    """Opens the store at a path or URL. Only `create=True` makes one where there is none."""

    def __init__(self, address: str | Path, *, create: bool = False) -> None:
        url = store_url(str(address))
        self.name = str(url.database)
        file = Path(self.name)
        if not create and not file.exists():
            raise StoreAddressError(
                f"there is no store at {file}: `qoelab measure URL` makes one, and --db names another"
            )
        if file.is_dir() or not file.parent.is_dir():
            problem = "is a folder" if file.is_dir() else "is in a folder that does not exist"
            raise StoreAddressError(f"the store {file} {problem}")
        self._engine = make_engine(url)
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
        row = {column.name: getattr(session, column.name) for column in sessions.columns}
        with self._transaction(writes=True) as connection:
            is_new = not connection.execute(
                sessions.update().where(sessions.c.id == session.id).values(row)
            ).rowcount
            if is_new:
                connection.execute(sessions.insert(), row)
            if recording and (is_new or replace_recording):
                connection.execute(recordings.delete().where(recordings.c.session_id == session.id))
                connection.execute(
                    recordings.insert(), {"session_id": session.id, "json_gz": pack(recording)}
                )
            for field, table in LISTS.items():
                connection.execute(table.delete().where(table.c.session_id == session.id))
                items = enumerate(getattr(session, field))
                if rows := [
                    asdict(item) | {"session_id": session.id, "number": number} for number, item in items
                ]:
                    connection.execute(table.insert(), rows)

    def session(self, id_prefix: str) -> Session:
        """The whole session whose id starts with `id_prefix`."""
        prefix = id_prefix.strip().lower()
        with self._transaction() as connection:
            matching = sessions.select().where(sessions.c.id.between(prefix, f"{prefix}z")).limit(2)
            found = connection.execute(matching).mappings().all() if prefix.isalnum() else []
            if len(found) != 1:
                problem = "more than one session's id starts" if found else "no session's id starts"
                raise StoreAddressError(f"{problem} with {id_prefix!r}; `qoelab sessions` lists them")
            values = dict(found[0])
            for field, table in LISTS.items():
                query = table.select().where(table.c.session_id == values["id"]).order_by(table.c.number)
                values[field] = [dict(row) for row in connection.execute(query).mappings()]
        return SESSION.validate_python(values)

    def latest(self, limit: int) -> list[Session]:
        """The newest sessions first, without their lists."""
        with self._transaction() as connection:
            rows = connection.execute(sessions.select().order_by(sessions.c.started_at.desc()).limit(limit))
            return [SESSION.validate_python(dict(row)) for row in rows.mappings()]

    def count(self) -> int:
        with self._transaction() as connection:
            return connection.execute(sa.select(sa.func.count()).select_from(sessions)).scalar_one()

    def recorded_ids(self) -> list[str]:
        with self._transaction() as connection:
            return list(connection.scalars(sa.select(recordings.c.session_id)))

    def recording(self, session_id: str) -> Recording:
        with self._transaction() as connection:
            data = connection.scalar(
                sa.select(recordings.c.json_gz).where(recordings.c.session_id == session_id)
            )
        if data is None:
            raise StoreAddressError(f"session {session_id} has no recording")
        return unpack(data)

    @contextlib.contextmanager
    def _transaction(self, *, writes: bool = False) -> Iterator[sa.Connection]:
        with self._explained(), self._engine.execution_options(writes=writes).begin() as connection:
            yield connection

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            if "not a database" in str(error.orig):
                raise StoreAddressError(f"{self.name} is not a qoelab store") from error
            raise StoreError(f"the store {self.name} cannot be used: {error.orig}") from error
