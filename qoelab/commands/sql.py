"""`qoelab sql`: a query that only reads."""

import sys
from typing import Annotated

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import fail


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT, or - to read it from stdin.")],
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=86_400, help="Seconds that the query may take.")
    ] = 60,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Query the store, as in: SELECT target, avg(mos) FROM session_features GROUP BY target."""
    import tempfile
    from itertools import islice

    from qoelab.error_handling import reported
    from qoelab.views.answer import MOST_ROWS, cell_text, print_as_table, write_json
    from storage.export.cells import write_csv
    from storage.query.sql import MAX_QUERY_BYTES, run_query
    from storage.store import Store

    if csv and json:
        fail("choose one of --csv and --json")
    if query == "-":
        data = sys.stdin.buffer.read(MAX_QUERY_BYTES + 1)
        if len(data) > MAX_QUERY_BYTES:
            fail(f"the query is over the limit of {MAX_QUERY_BYTES:,} bytes")
        query = data.decode("utf-8-sig", errors="surrogateescape")
    # Nothing is printed until the store is free again: a pager would keep the probes from writing.
    with reported(), tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as text:
        with Store(db, lock_wait_s=min(timeout, 30)) as store, run_query(store, query, timeout) as answer:
            if csv:
                write_csv(text, answer.columns, answer.rows)
            elif json:
                write_json(text, answer)
            else:
                rows = [list(map(cell_text, row)) for row in islice(answer.rows, MOST_ROWS + 1)]
        if csv or json:
            text.seek(0)
            sys.stdout.buffer.writelines(map(str.encode, text))
        else:
            print_as_table(answer.columns, rows)
