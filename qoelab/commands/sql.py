"""`qoelab sql`: a query that only reads."""

import sys
from typing import Annotated

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import fail


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT, or - to read it from stdin.")],
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    timeout: Annotated[float, typer.Option(min=0.1, max=86_400, help="Seconds to wait for a row.")] = 60,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Query the store, as in: SELECT target, avg(mos) FROM session_features GROUP BY target."""
    from qoelab.mistakes import reported
    from qoelab.views.answer import print_as_json, print_as_table
    from storage.export.cells import write_csv
    from storage.query.sql import run_query
    from storage.store import Store

    if csv and json:
        fail("choose one of --csv and --json")
    if query == "-":
        query = sys.stdin.buffer.read().decode("utf-8-sig", errors="surrogateescape")
    with reported(), Store(db) as store, run_query(store, query, timeout) as answer:
        if csv:
            write_csv(sys.stdout, answer.columns, answer.rows)
        elif json:
            print_as_json(answer)
        else:
            print_as_table(answer)
