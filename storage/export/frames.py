"""Writes a user's table back, with columns added."""

import re
from pathlib import Path
from typing import IO

import pandas as pd

from storage.errors import RequestError
from storage.export.cells import FORMULA
from storage.export.files import STDOUT, format_by_name

_SIGNED_NUMBER = r"\s*[-+][\d.,]*(?:[eE][-+]?\d+)?"
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


def frame_format(file: Path) -> str:
    form = "csv" if file == STDOUT else format_by_name(file)
    if form not in ("csv", "parquet"):
        raise RequestError(f"a table is written as .csv or .parquet, not as {file.name}")
    return form


def write_frame(table: pd.DataFrame, form: str, output: IO[bytes], delimiter: str | None) -> None:
    """CSV keeps the `delimiter` that it came with, and its decimal comma."""
    if form == "parquet":
        table.to_parquet(output, index=False)
        return
    table = table.copy(deep=False)
    for number, (_, column) in enumerate(table.items()):
        if pd.api.types.is_string_dtype(column.dtype):
            table.isetitem(number, _as_text(column).array)
    commas = delimiter == ";" and any(
        map(_DECIMAL_COMMA.fullmatch, map(str, table.head(2000).to_numpy().flat))
    )
    table.to_csv(
        output,
        sep=delimiter or ",",
        decimal="," if commas else ".",
        index=False,
        header=_as_text(pd.Series(table.columns)).tolist(),
    )


def _as_text(cells: pd.Series) -> pd.Series:
    """What a spreadsheet would run as a formula gets an apostrophe before it."""
    text = cells.astype("string[python]")
    risky = text.str.match(FORMULA.pattern, na=False)
    risky[risky] = ~text[risky].str.fullmatch(_SIGNED_NUMBER)
    return text.mask(risky, "'" + text[risky])
