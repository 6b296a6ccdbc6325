"""Defines `qoelab sql`, which runs a query that only reads."""

import sys
import tempfile
from typing import Annotated

import typer

from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.cli.terminal import fail
from qoelab.cli.views.query import first_rows_as_text, print_rows, write_json
from storage.export.cells import write_csv
from storage.files.reading import ENCODING
from storage.query.sql import MAX_QUERY_BYTES, run_query
from storage.store import Store

_MAX_LOCK_WAIT_S = 30


def sql(
    query: Annotated[
        str,
        typer.Argument(metavar="QUERY", help="One SELECT statement, or - to read it from standard input."),
    ],
    csv: Annotated[bool, typer.Option("--csv", help="Print the rows as CSV.")] = False,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=86_400, help="Cancel the query after this many seconds.")
    ] = 60,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Prints the query's rows as a table, as CSV or as JSON."""
    if csv and json:
        fail("choose one of --csv and --json")
    if query == "-":
        query = _read_query_from_stdin()
    # The output is buffered until the store is closed. Otherwise a slow reader, such as a pager, would keep
    # the query open, and its lock would block the probes' writes.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as buffer:
        lock_wait_s = min(timeout, _MAX_LOCK_WAIT_S)
        with Store(db, lock_wait_s=lock_wait_s) as store, run_query(store, query, timeout) as result:
            if csv:
                write_csv(buffer, result.columns, result.rows)
            elif json:
                write_json(buffer, result)
            else:
                rows = first_rows_as_text(result)
        if csv or json:
            buffer.seek(0)
            sys.stdout.buffer.writelines(map(str.encode, buffer))
        else:
            print_rows(result.columns, rows)


def _read_query_from_stdin() -> str:
    data = sys.stdin.buffer.read(MAX_QUERY_BYTES + 1)
    if len(data) > MAX_QUERY_BYTES:
        fail(f"the query is over the limit of {MAX_QUERY_BYTES:,} bytes")
    return data.decode(ENCODING, errors="surrogateescape")
