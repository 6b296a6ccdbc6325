"""Values from the database, as JSON and CSV can hold them."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, TextIO

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def json_value(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float() | Decimal():
            whole = isinstance(value, Decimal) and value.as_tuple().exponent == 0
            return int(value) if whole else float(value) if math.isfinite(value) else str(value)
        case datetime():  # all alike, or readers take the column for text
            return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
        case bytes():
            return value.hex()
        case list() | tuple():
            return list(map(json_value, value))
        case dict():
            return {key: json_value(item) for key, item in value.items()}
    return str(value)


def write_csv(output: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    writer = csv.writer(output)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, float | int):
        return value
    value = json_value(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
