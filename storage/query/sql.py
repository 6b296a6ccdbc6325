"""Runs a user's SQL query, within limits on its time and size.

The query's text is never inspected for writes. The database itself is made to refuse them.
"""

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

ResultRow = tuple[Any, ...]

_NUMBER_BYTES = 8
_MAX_SQLITE_HEAP_BYTES = 400_000_000
_READING_ACTIONS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_DESCRIBING_PRAGMAS = {
    "table_info",
    "table_xinfo",
    "table_list",
    "index_list",
    "index_info",
    "integrity_check",
}
_STORE_ERROR_CODES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_IOERR,
}

# PostgreSQL's codes for an unsupported feature, a write in a read-only transaction, and a syntax error.
_REFUSAL_STATES = ("0A000", "25006", "42601")
# SQLite checks the timeout after this many instructions of its virtual machine.
_INSTRUCTIONS_PER_CHECK = 10_000


@dataclass(frozen=True)
class QueryResult:
    """The result of a query. `rows` can be read once, inside the `with` block of `run_query`."""

    columns: list[str]
    rows: Iterable[ResultRow]


def run_query(store: Store, query: str, timeout_s: float) -> contextlib.AbstractContextManager[QueryResult]:
    """Returns a context manager that runs the query and yields its result.

    The rows are fetched as they are read. Read them quickly: until the block ends, SQLite blocks writers.

    Raises:
        InputError: The query is wrong, would write, or has too large a result.
        StoreError: It takes too long, or the store cannot be used.
    """
    if not query.strip() or "\0" in query or query != query.encode(errors="ignore").decode():
        raise InputError("the query is empty, or is not text in UTF-8")
    if is_sqlite(store.url):
        return _run_on_sqlite(store, query, timeout_s)
    return _run_on_postgres(store, query, timeout_s)


@contextlib.contextmanager
def _run_on_sqlite(store: Store, query: str, timeout_s: float) -> Iterator[QueryResult]:
    until = time.monotonic() + timeout_s
    uri = f"{Path(str(store.url.database)).as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(uri, uri=True, timeout=timeout_s)) as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES)
            # The heap limit applies to all of the process's connections. No other needs nearly as much.
            connection.execute(f"PRAGMA hard_heap_limit = {_MAX_SQLITE_HEAP_BYTES}")
            # The authorizer is needed because even a read-only connection can ATTACH another file to write.
            connection.set_authorizer(_authorize)
            connection.set_progress_handler(lambda: time.monotonic() > until, _INSTRUCTIONS_PER_CHECK)
            cursor = connection.execute(query)
            columns = _distinct_names(column[0] for column in cursor.description or ())
            yield QueryResult(columns, _within_size_limits(cursor))
    except MemoryError:
        raise _too_large() from None
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_TOOBIG:
            raise _too_large() from error
        if code == sqlite3.SQLITE_INTERRUPT:
            raise _too_slow(timeout_s) from error
        if code and code & 0xFF in _STORE_ERROR_CODES:  # The low byte is the primary code.
            raise StoreError(f"the store {store.name} cannot be used: {error}") from error
        # Not all of these refusals have an error code of their own.
        refused = any(words in str(error) for words in ("authoriz", "readonly", "one statement"))
        raise _failed(str(error), refused=refused) from error


def _authorize(action: int, name: str | None, *more: str | None) -> int:
    """Tells SQLite whether a step of the query is allowed, which it is only if it reads."""
    describes = action == sqlite3.SQLITE_PRAGMA and str(name).lower() in _DESCRIBING_PRAGMAS
    # The first use of a table-valued function, such as json_each, asks to update sqlite_master, but doesn't.
    declares = action == sqlite3.SQLITE_UPDATE and name == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READING_ACTIONS or describes or declares else sqlite3.SQLITE_DENY


@contextlib.contextmanager
def _run_on_postgres(store: Store, query: str, timeout_s: float) -> Iterator[QueryResult]:
    import psycopg

    until = time.monotonic() + timeout_s

    def within_timeout(rows: Iterable[ResultRow]) -> Iterator[ResultRow]:
        """Raises at the timeout. The server's own does not count the time that rows take to arrive."""
        for row in rows:
            if time.monotonic() > until:
                raise _too_slow(timeout_s)
            yield row

    with store.transaction(busy_s=timeout_s) as connection:
        connection.execute(sa.select(sa.func.set_config("statement_timeout", f"{timeout_s}s", True)))
        driver = cast(psycopg.Connection[ResultRow], connection.connection.driver_connection)
        try:
            # The cursor is declared only to validate the query and get its columns. PostgreSQL accepts just
            # a single query there, so a COMMIT, SET or COPY fails here.
            with driver.cursor(name="answer") as declared:
                declared.execute(query.encode())
                columns = _distinct_names(column.name for column in declared.description or ())
            # A stream holds one row at a time, where a batch of large ones could fill the memory.
            rows = cast(Generator[ResultRow, None, None], driver.cursor().stream(query.encode()))
            with contextlib.closing(rows):
                yield QueryResult(columns, _within_size_limits(within_timeout(rows)))
        except MemoryError:
            raise _too_large() from None
        except psycopg.errors.QueryCanceled as error:
            raise _too_slow(timeout_s) from error
        except psycopg.OperationalError as error:
            raise StoreError(f"the store {store.name} cannot be used: {error}") from error
        except psycopg.Error as error:
            cause = error.diag.message_primary or str(error)
            if error.diag.message_hint:
                cause += f" {error.diag.message_hint}"
            raise _failed(cause, refused=error.sqlstate in _REFUSAL_STATES) from error
        # Roll back, because even a read-only transaction can create PostgreSQL's "large objects".
        connection.rollback()


def _within_size_limits(rows: Iterable[ResultRow]) -> Iterator[ResultRow]:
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
    message = f"the query failed: {cause}"
    if refused:
        message += " (it must be one query that only reads)"
    return InputError(message)


def _too_slow(timeout_s: float) -> StoreError:
    return StoreError(f"the query was interrupted, or took over {timeout_s:g} s; `timeout=` allows more")


def _distinct_names(names: Iterable[str]) -> list[str]:
    """Adds _2, _3 and so on to repeated names. A join may repeat one, and JSON would lose that column."""
    distinct: list[str] = []
    for name in names:
        candidate, number = name, 1
        while candidate in distinct:
            number += 1
            candidate = f"{name}_{number}"
        distinct.append(candidate)
    return distinct
