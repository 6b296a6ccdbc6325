"""The rows that a user's query gave."""

import json
from typing import Any, TextIO

from qoelab.terminal import err, out, plain
from qoelab.views.listing import plain_table
from storage.export.cells import json_value
from storage.query.sql import Answer

MOST_ROWS = 1000
_MOST_CHARACTERS = 300
_NARROWEST_COLUMN = 8


def write_json(output: TextIO, answer: Answer) -> None:
    """One array, written as its rows come."""
    before = "["
    for row in answer.rows:
        output.write(before + json.dumps(dict(zip(answer.columns, json_value(row), strict=True))))
        before = ",\n"
    output.write("[]\n" if before == "[" else "]\n")


def print_as_table(names: list[str], rows: list[list[str]]) -> None:
    """With too many columns for a line, each row stands as a list."""
    columns = list(map(plain, names))
    if rows and len(columns) * _NARROWEST_COLUMN > out.width:
        width = max(map(len, columns))
        for row in rows[:MOST_ROWS]:
            out.out("".join(f"{name:{width}}  {text}\n" for name, text in zip(columns, row, strict=True)))
    else:
        table = plain_table(*columns)
        for row in rows[:MOST_ROWS]:
            table.add_row(*row)
        out.print(table)
    if len(rows) > MOST_ROWS:
        err.print(f"These are the first {MOST_ROWS:,} rows; --csv and --json give all.")


def cell_text(value: Any) -> str:
    """Returns the value as a table shows it, cut short if it is long."""
    value = json_value(value)
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.1f}"
    text = (
        "NULL"
        if value is None
        else value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )
    return plain(text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…")
