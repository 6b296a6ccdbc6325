"""Converts values from the database into what JSON and CSV can hold."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, TextIO

# Matches the start of a cell that a spreadsheet would run as a formula. The \u codes are full-width = + - @.
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def json_value(value: Any) -> Any:
    """Returns the value in JSON's types. Times, bytes, NaN and infinities become text."""
    match value:
        case None | str() | int():
            return value
        case Decimal() if value.as_tuple().exponent == 0:
            return int(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else str(value)
        case datetime():
            # Every time has its microseconds, because tools read a column of mixed formats as text.
            return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
        case bytes():
            return value.hex()
        case list() | tuple():
            return list(map(json_value, value))
        case dict():
            return {key: json_value(item) for key, item in value.items()}
    return str(value)


def write_csv(output: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Writes a heading and rows. Text that a spreadsheet would run gets an apostrophe before it."""
    writer = csv.writer(output)
    writer.writerow(map(_csv_cell, columns))
    writer.writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: Any) -> Any:
    if value is None or isinstance(value, float | int):
        return value
    value = json_value(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
