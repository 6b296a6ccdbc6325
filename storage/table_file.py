"""Reads a user's CSV, Parquet or xlsx table."""

import contextlib
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from storage.errors import RequestError
from storage.table_cells import typed

MAX_BYTES = 200_000_000
MAX_COLUMNS = 1000
_HEAD_ROWS = 60
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|average|mean", re.IGNORECASE)

# A row's line in the file, and its cells.
Row = tuple[int, list[str]]


def read_table(file: Path) -> pd.DataFrame:
    """Names are in lower case, with underscores. The index is each row's number in the file."""
    written, delimiter = read_as_written(file)
    with _explained(file):
        return understood(written, delimiter)


def read_as_written(file: Path) -> tuple[pd.DataFrame, str | None]:
    """With its own headings and cells, and the delimiter. The index is each row's number in the file."""
    with _explained(file):
        if file.suffix.lower() == ".parquet":
            table = pd.read_parquet(file)
            table = table.reset_index(drop=table.index.names == [None])
            return table.set_axis(range(1, len(table) + 1)), ","
        delimiter, headings, rows = _parsed(file)
        lines = [line for line, _ in rows]
        return pd.DataFrame([cells for _, cells in rows], lines, headings, dtype="str"), delimiter


def understood(
    written: pd.DataFrame, delimiter: str | None = ",", only: Collection[str] | None = None
) -> pd.DataFrame:
    """Under our names, with numbers as numbers. With `only`, other columns are not looked at."""
    table = written.set_axis(_names(map(str, written.columns)), axis=1)
    table = table[[name for name in table.columns if only is None or name in only]].copy()
    text = table.select_dtypes(exclude=["number", "bool"])  # Parquet's decimals too
    table[text.columns] = typed(text.astype("str").fillna(""), delimiter)
    return table


def read_tables(files: Sequence[Path], *, numbers: Sequence[str]) -> pd.DataFrame:
    """Many small ones as one, with `file` counting them from 0. Every row must have all of `numbers`."""
    records, places, delimiter = [], [], None
    for count, file in enumerate(files):
        with _explained(file):
            delimiter, headings, rows = _parsed(file)
            names = _names(headings)
        records += [dict(zip(names, cells, strict=True), file=str(count)) for _, cells in rows]
        places += [f"{line} of {file}" for line, _ in rows]
    table = typed(pd.DataFrame(records, places, dtype="str").fillna(""), delimiter)
    for name, column in table.reindex(columns=list(numbers)).items():
        if (lacking := pd.to_numeric(column, errors="coerce").isna()).any():
            raise RequestError(f"row {lacking.idxmax()} has no number for {name}")
    return table


@contextlib.contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise RequestError(f"it has over {MAX_BYTES // 10**6} MB")
        yield
    except UnicodeDecodeError:
        raise RequestError(f"{file} is not text in UTF-8: save it as CSV UTF-8, xlsx or Parquet") from None
    except (OSError, ValueError, csv.Error) as error:
        raise RequestError(f"{file} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _parsed(file: Path) -> tuple[str | None, list[str], list[Row]]:
    """The delimiter, the headings and the rows."""
    if file.suffix.lower() in (".xlsx", ".xlsm", ".xls"):
        return None, *_body(_sheet(file))
    text = file.read_text(encoding="utf-8-sig")
    delimiter = max(",;\t|", key=lambda mark: _evenness(text, mark))
    return delimiter, *_body(list(_rows(text, delimiter)))


def column_name(heading: str) -> str:
    """Letters keep their combining marks."""
    kept = (letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in heading.lower())
    return "_".join("".join(kept).split())


def _rows(text: str, delimiter: str) -> Iterable[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if "".join(cells).strip())


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows have one width. Decimal commas split the data, but not the heading."""
    widths = Counter(len(cells) for _, cells in islice(_rows(text[:500_000], delimiter), _HEAD_ROWS))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _sheet(file: Path) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(file) as book:
            sheets = {
                n: _unmerged(book.get_sheet_by_name(n, load_merged_cells=True)) for n in book.sheet_names
            }
    except CalamineError as error:
        raise RequestError(f"it is not a workbook ({error})") from None
    longest = max(map(len, sheets.values()), default=0)
    tables = [name for name, rows in sheets.items() if rows and len(rows) * 10 > longest]
    if len(tables) != 1:
        raise RequestError(f"it must have one sheet with a table, and has {', '.join(tables) or 'none'}")
    rows = enumerate((list(map(_written, cells)) for cells in sheets[tables[0]]), start=1)
    return [(number, cells) for number, cells in rows if "".join(cells).strip()]


def _unmerged(sheet: Any) -> list[list[Any]]:
    """A cell that is merged downwards holds for each of its rows."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _written(value: object) -> str:
    """With a fourth decimal, a number's point cannot be taken for a thousands mark."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else re.sub(r"\.\d{3}$", r"\g<0>0", repr(value))
    return str(value)


def _body(rows: Sequence[Row]) -> tuple[list[str], list[Row]]:
    """Leaves out titles above the heading, repeats of it, and totals and notes below the data."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows[:_HEAD_ROWS]]
    # The second widest, so that one row with a cell too many is not taken for the heading.
    widest = min(sorted(count for count in filled if count > 1)[-2:], default=0)
    if not widest:
        raise RequestError("it has no table of two or more columns")
    # A heading may lack one name: that of a data frame's index.
    start = next(n for n, count in enumerate(filled) if count >= max(2, widest - 1, 0.75 * widest))
    line, heading = rows[start]
    if all(re.fullmatch(r"[-+\d.,e ]*", cell) for cell in heading):
        raise RequestError(f"row {line} should name the columns")
    body = [row for row in rows[start + 1 :] if row[1] != heading]
    while body and _is_footer(body[-1][1], widest):
        body.pop()
    named = max(number for number, cell in enumerate(heading, start=1) if cell.strip())
    for line, cells in body:
        if len(cells) < named or "".join(cells[named:]).strip():
            raise RequestError(f"row {line} has {len(cells)} cells, but the heading has {named}")
    if not body:
        raise RequestError("it has a heading, but no rows")
    _names(heading)  # refuses too many, and twins
    return heading[:named], [(line, cells[:named]) for line, cells in body]


def _is_footer(cells: list[str], width: int) -> bool:
    words = [cell.strip() for cell in cells if cell.strip()]
    is_note = len(words) == 1 and width > 2 and not re.fullmatch(r"[-+\d.,]+", words[0])
    return is_note or bool(_SUMMARY.fullmatch(words[0].rstrip(":")))


def _names(headings: Iterable[str]) -> list[str]:
    names = [column_name(heading) or f"unnamed_{number}" for number, heading in enumerate(headings)]
    if len(names) > MAX_COLUMNS:
        raise RequestError(f"it has over {MAX_COLUMNS:,} columns")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise RequestError(f"more than one column is named {twice[0]}")
    return names
