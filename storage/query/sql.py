"""Runs a user's SQL. The database itself refuses whatever would write: the text is never judged."""

import contextlib
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa

from storage.address import is_sqlite
from storage.errors import InputError, StoreError
from storage.store import Store

MAX_QUERY_BYTES = 1_000_000
MAX_ROW_BYTES = 20_000_000
MAX_RESULT_BYTES = 1_000_000_000

Row = tuple[Any, ...]

_NUMBER_BYTES = 8
_MAX_SQLITE_HEAP_BYTES = 400_000_000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_DESCRIBING = {"table_info", "table_xinfo", "table_list", "index_list", "index_info", "integrity_check"}
_STORE_FAULTS = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR}


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: Iterable[Row]


def run_query(store: Store, query: str, timeout_s: float) -> contextlib.AbstractContextManager[Answer]:
    """The rows are fetched as they are used. Use them quickly: until then, SQLite takes no write."""
    if not query.strip() or "\0" in query or query != query.encode(errors="ignore").decode():
        raise InputError("the query is empty, or is not text in UTF-8")
    return (_on_sqlite if is_sqlite(store.url) else _on_postgres)(store, query, timeout_s)


@contextlib.contextmanager
def _on_sqlite(store: Store, query: str, timeout_s: float) -> Iterator[Answer]:
    until = time.monotonic() + timeout_s
    uri = f"{Path(str(store.url.database)).as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(uri, uri=True, timeout=timeout_s)) as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES)
            # This holds for all of the process's connections, none of which needs nearly as much.
            connection.execute(f"PRAGMA hard_heap_limit = {_MAX_SQLITE_HEAP_BYTES}")
            # Even a read-only connection may attach, and so write, another file.
            connection.set_authorizer(_authorize)
            connection.set_progress_handler(lambda: time.monotonic() > until, 10_000)
            cursor = connection.execute(query)
            yield Answer(_distinct(column[0] for column in cursor.description or ()), _limited(cursor))
    except MemoryError:
        raise _too_large() from None
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_TOOBIG:
            raise _too_large() from error
        if code == sqlite3.SQLITE_INTERRUPT:
            raise _too_slow(timeout_s) from error
        if code and code & 0xFF in _STORE_FAULTS:
            raise StoreError(f"the store {store.name} cannot be used: {error}") from error
        refused = any(words in str(error) for words in ("authoriz", "readonly", "one statement"))
        raise _failed(str(error), refused=refused) from error


def _authorize(action: int, name: str | None, *more: str | None) -> int:
    describes = action == sqlite3.SQLITE_PRAGMA and str(name).lower() in _DESCRIBING
    # The first use of a table-valued function, such as json_each, asks for this and changes nothing.
    declares = action == sqlite3.SQLITE_UPDATE and name == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READING or describes or declares else sqlite3.SQLITE_DENY


@contextlib.contextmanager
def _on_postgres(store: Store, query: str, timeout_s: float) -> Iterator[Answer]:
    import psycopg

    until = time.monotonic() + timeout_s

    def in_time(rows: Iterable[Row]) -> Iterator[Row]:
        """The server's own limit leaves out the time that the rows take to arrive."""
        for row in rows:
            if time.monotonic() > until:
                raise _too_slow(timeout_s)
            yield row

    with store.transaction(busy_s=timeout_s) as connection:
        connection.execute(sa.select(sa.func.set_config("statement_timeout", f"{timeout_s}s", True)))
        driver = cast(psycopg.Connection[Row], connection.connection.driver_connection)
        try:
            # Only one query can be declared as a cursor: no COMMIT, SET or COPY gets past this.
            with driver.cursor(name="answer") as declared:
                declared.execute(query.encode())
                columns = _distinct(column.name for column in declared.description or ())
            # A stream holds one row at a time, where a batch of large ones could fill the memory.
            rows = cast(Generator[Row, None, None], driver.cursor().stream(query.encode()))
            with contextlib.closing(rows):
                yield Answer(columns, _limited(in_time(rows)))
        except MemoryError:
            raise _too_large() from None
        except psycopg.errors.QueryCanceled as error:
            raise _too_slow(timeout_s) from error
        except psycopg.OperationalError as error:
            raise StoreError(f"the store {store.name} cannot be used: {error}") from error
        except psycopg.Error as error:
            cause = " ".join(
                filter(None, (error.diag.message_primary or str(error), error.diag.message_hint))
            )
            raise _failed(cause, refused=error.sqlstate in ("0A000", "25006", "42601")) from error
        # A read-only transaction can still make large objects.
        connection.rollback()


def _limited(rows: Iterable[Row]) -> Iterator[Row]:
    """Passes the rows on, until one of them or all together are over their limit."""
    total = 0
    for row in rows:
        size = sum(map(_size, row))
        total += size
        if size > MAX_ROW_BYTES:
            raise _too_large()
        if total > MAX_RESULT_BYTES:
            raise InputError(
                f"the result is over the limit of {MAX_RESULT_BYTES // 10**9} GB; `qoelab export` has none"
            )
        yield row


def _size(value: object) -> int:
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, list | dict):
        return len(str(value))
    return _NUMBER_BYTES


def _too_large() -> InputError:
    return InputError(f"the query makes a value or a row over the limit of {MAX_ROW_BYTES // 10**6} MB")


def _failed(cause: str, *, refused: bool) -> InputError:
    return InputError(f"the query failed: {cause}" + " (it must be one query that only reads)" * refused)


def _too_slow(timeout_s: float) -> StoreError:
    return StoreError(f"the query was interrupted, or took over {timeout_s:g} s; --timeout allows more")


def _distinct(names: Iterable[str]) -> list[str]:
    """A join may give two columns one name, and one of them would be lost in JSON."""
    seen: list[str] = []
    for name in names:
        options = (name, *(f"{name}_{number}" for number in range(2, len(seen) + 2)))
        seen.append(next(option for option in options if option not in seen))
    return seen
