"""Writes a user's table back, with columns added."""

from pathlib import Path
from typing import IO

import pandas as pd

from storage.errors import RequestError
from storage.export.cells import FORMULA
from storage.export.files import STDOUT, format_by_name

_SIGNED_NUMBER = r"\s*[-+][\d.,]*(?:[eE][-+]?\d+)?"


def frame_format(file: Path) -> str:
    form = "csv" if file == STDOUT else format_by_name(file)
    if form not in ("csv", "parquet"):
        raise RequestError(f"a table is written as .csv or .parquet, not as {file.name}")
    return form


def write_frame(table: pd.DataFrame, form: str, output: IO[bytes]) -> None:
    if form == "parquet":
        table.to_parquet(output, index=False)
        return
    table = table.copy(deep=False)
    for number, (_, column) in enumerate(table.items()):
        if pd.api.types.is_string_dtype(column.dtype):
            table.isetitem(number, _as_text(column).array)
    table.to_csv(output, index=False, header=_as_text(pd.Series(table.columns)).tolist())


def _as_text(cells: pd.Series) -> pd.Series:
    """What a spreadsheet would run as a formula gets an apostrophe before it."""
    text = cells.astype("string[python]")
    risky = text.str.match(FORMULA.pattern, na=False)
    risky[risky] = ~text[risky].str.fullmatch(_SIGNED_NUMBER)
    return text.mask(risky, "'" + text[risky])
