"""Prints the rows that a user's SQL query gave."""

import json
from itertools import islice
from typing import TextIO

from qoelab.cli.terminal import out, print_note
from qoelab.cli.views.tables import plain_table
from qoelab.wording.values import plain
from storage.export.cells import json_value
from storage.query.sql import QueryResult

_MAX_ROWS = 1000
_MAX_CELL_CHARACTERS = 300
_MIN_COLUMN_WIDTH = 8


def write_json(output: TextIO, result: QueryResult) -> None:
    """Writes the rows as one array of objects, each as it comes, so that they need not fit in memory."""
    output.write("[")
    for index, row in enumerate(result.rows):
        if index > 0:
            output.write(",\n")
        output.write(json.dumps(dict(zip(result.columns, json_value(row), strict=True))))
    output.write("]\n")


def first_rows_as_text(result: QueryResult) -> list[list[str]]:
    """Returns the rows for `print_rows`, plus one extra row by which it detects that the result goes on."""
    return [[_cell_text(value) for value in row] for row in islice(result.rows, _MAX_ROWS + 1)]


def print_rows(column_names: list[str], rows: list[list[str]]) -> None:
    """Prints the rows as a table or, with too many columns for a line, each as a list of names and values."""
    names = [plain(name) for name in column_names]
    if rows and len(names) * _MIN_COLUMN_WIDTH > out.width:
        width = max(len(name) for name in names)
        for row in rows[:_MAX_ROWS]:
            out.out("".join(f"{name:{width}}  {text}\n" for name, text in zip(names, row, strict=True)))
    else:
        table = plain_table(*names)
        for row in rows[:_MAX_ROWS]:
            table.add_row(*row)
        out.print(table)
    if len(rows) > _MAX_ROWS:
        print_note(f"These are the first {_MAX_ROWS:,} rows; --csv and --json give all.")


def _cell_text(cell: object) -> str:
    value = json_value(cell)
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.1f}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) > _MAX_CELL_CHARACTERS:
        text = f"{text[:_MAX_CELL_CHARACTERS]}…"
    return plain(text)
