"""Reads a user's CSV, Parquet or xlsx table."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from storage.errors import InputError
from storage.files.reading import check_size, explained, open_text
from storage.tables import limits
from storage.tables.body import read_body
from storage.tables.cells import typed
from storage.tables.csv_rows import read_csv
from storage.tables.parquet import read_parquet
from storage.tables.workbook import read_sheet

_MARK_ROWS = 2000
_MAX_NOTES = 10


@dataclass(frozen=True, eq=False)
class TableFile:
    """A table as it was read.

    Attributes:
        rows: The data. The index is each row's number in the file.
        delimiter: None for a workbook.
        notes: Sentences on what was left out, which the user must be shown.
    """

    rows: pd.DataFrame
    delimiter: str | None
    notes: tuple[str, ...] = ()


def read_table(file: Path) -> TableFile:
    """Reads a table with numbers as numbers, and names in lower case with underscores."""
    table = read_as_written(file, whole=False)
    with explained(file):
        return replace(table, rows=understood(table.rows, table.delimiter))


def read_as_written(file: Path, *, whole: bool = True) -> TableFile:
    """Reads a table with its own headings and cells.

    `whole` keeps a last row that has only one cell filled, and whole numbers beside gaps.
    """
    with explained(file):
        check_size(file.stat().st_size, limits.MAX_BYTES)
        if file.suffix.lower() == ".parquet":
            return TableFile(read_parquet(file, nullable=whole), ",")
        if file.suffix.lower() in (".xlsx", ".xlsm", ".xls"):
            delimiter = None
            rows, sheet_notes = read_sheet(file)
            cells, notes = read_body(rows, keep_lone_cells=whole)
            notes += sheet_notes
        else:
            with open_text(file, limits.MAX_BYTES, unpack=True) as source:
                delimiter, rows = read_csv(source)
                cells, notes = read_body(rows, keep_lone_cells=whole)
        _names(cells.columns)  # refuses two columns of one name
    return TableFile(cells, delimiter, tuple(f"{file.name}: {note}" for note in notes))


def understood(
    written: pd.DataFrame, delimiter: str | None = ",", only: Collection[str] | None = None
) -> pd.DataFrame:
    """Under our names, with numbers as numbers. With `only`, other columns just show the decimal mark."""
    table = written.set_axis(_names(map(str, written.columns)), axis=1)
    text = table.select_dtypes(exclude=["number", "bool"])  # Parquet's decimals too
    wanted = [name for name in table.columns if only is None or name in only]
    own = [name for name in text.columns if name in wanted]
    others = text.drop(columns=own).head(_MARK_ROWS).astype("str").fillna("")
    table = table[wanted].copy()
    table[own] = typed(text[own].astype("str").fillna(""), delimiter, others)
    # Arrow would keep the memory of the intermediate texts, and NumPy cannot reuse it.
    pa.default_memory_pool().release_unused()
    return table


def read_tables(files: Sequence[Path], *, numbers: Sequence[str]) -> TableFile:
    """Reads many small tables as one, whose column `file` counts them from 0.

    Every row must have all of `numbers`.
    """
    records, places, delimiter = [], [], None
    notes: list[str] = []
    for count, file in enumerate(files):
        part = read_as_written(file, whole=False)
        names, delimiter = _names(part.rows.columns), part.delimiter
        records += [dict(zip(names, cells, strict=True), file=str(count)) for cells in part.rows.to_numpy()]
        places += [f"{line} of {file}" for line in part.rows.index]
        notes += part.notes
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"Rows are left out in {len(notes) - _MAX_NOTES:,} more places."]
    table = typed(pd.DataFrame(records, places, dtype="str").fillna(""), delimiter)
    for name, column in table.reindex(columns=list(numbers)).items():
        if (lacking := pd.to_numeric(column, errors="coerce").isna()).any():
            raise InputError(f"row {lacking.idxmax()} has no number for {name}")
    return TableFile(table, delimiter, tuple(notes))


def column_name(heading: str) -> str:
    """Letters keep their combining marks."""
    kept = (letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in heading.lower())
    return "_".join("".join(kept).split())


def _names(headings: Iterable[str]) -> list[str]:
    names = [column_name(heading) or f"unnamed_{number}" for number, heading in enumerate(headings)]
    limits.check_shape(0, len(names))
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"more than one column is named {twice[0]}")
    return names
