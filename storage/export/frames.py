"""Writes a user's table back, with columns added."""

import re
from pathlib import Path
from typing import IO

import pandas as pd

from storage.errors import InputError
from storage.export.cells import FORMULA
from storage.export.files import STDOUT, format_by_name

_SIGNED_NUMBER = r"\s*[-+][\d.,]*(?:[eE][-+]?\d+)?"
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


def frame_format(file: Path) -> str:
    form = "csv" if file == STDOUT else format_by_name(file)
    if form not in ("csv", "parquet"):
        raise InputError(f"a table is written as .csv or .parquet, not as {file.name}")
    return form


def write_frame(table: pd.DataFrame, form: str, output: IO[bytes], delimiter: str | None) -> None:
    """CSV keeps the `delimiter` that it came with, and its decimal comma."""
    if form == "parquet":
        table.to_parquet(output, index=False)
        return
    table = table.copy(deep=False)
    commas = delimiter == ";" and any(
        map(_DECIMAL_COMMA.fullmatch, map(str, table.head(2000).to_numpy().flat))
    )
    mark = "," if commas else "."
    for number, (_, column) in enumerate(table.items()):
        if pd.api.types.is_string_dtype(column.dtype):
            table.isetitem(number, _as_text(column).array)
        elif column.dtype == float:
            table.isetitem(number, _formatted(column, mark).array)
    table.to_csv(
        output,
        sep=delimiter or ",",
        decimal=mark,
        index=False,
        header=_as_text(pd.Series(table.columns)).tolist(),
    )


def _formatted(numbers: pd.Series, mark: str) -> pd.Series:
    """Answers are rounded, so few are distinct. They are told apart by their bits, since 0.0 equals -0.0."""
    codes, bits = pd.factorize(numbers.to_numpy().view("int64"))
    return pd.Series(bits.view(float)).astype("string[python]").str.replace(".", mark).take(codes)


def _as_text(cells: pd.Series) -> pd.Series:
    """What a spreadsheet would run as a formula gets an apostrophe before it."""
    text = cells.astype("string[pyarrow]").reset_index(drop=True)
    # Arrow's patterns are quick, but only Python's know every kind of space.
    odd = text[~text.str.match("[0-9A-Za-z]", na=True)].astype("string[python]")
    risky = odd[odd.str.match(FORMULA.pattern) & ~odd.str.fullmatch(_SIGNED_NUMBER)]
    text[risky.index] = "'" + risky
    return text
