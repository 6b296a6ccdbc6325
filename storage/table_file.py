"""Reads a user's CSV, Parquet or xlsx table."""

import contextlib
import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from storage.errors import RequestError
from storage.export.files import is_gzip
from storage.table_cells import typed
from storage.table_sheet import read_sheet

MAX_BYTES = 200_000_000
MAX_COLUMNS = 1000
_HEAD_ROWS = 60
_MARK_ROWS = 2000
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|average|mean", re.IGNORECASE)

# A row's line in the file, and its cells. The garbage collector would visit a million lists again and again.
Row = tuple[int, Sequence[str]]


def read_table(file: Path) -> pd.DataFrame:
    """Names are in lower case, with underscores. The index is each row's number in the file."""
    written, delimiter = read_as_written(file, whole=False)
    with _explained(file):
        return understood(written, delimiter)


def read_as_written(file: Path, *, whole: bool = True) -> tuple[pd.DataFrame, str | None]:
    """With its own headings and cells, and the delimiter. The index is each row's number in the file.

    `whole` keeps a last row that has only one cell filled, and whole numbers beside gaps.
    """
    with _explained(file):
        if file.suffix.lower() == ".parquet":
            table = pd.read_parquet(file, dtype_backend="numpy_nullable") if whole else pd.read_parquet(file)
            table = table.reset_index(drop=table.index.names == [None])
            return table.set_axis(range(1, len(table) + 1)), ","
        delimiter, headings, rows = _parsed(file, whole=whole)
        lines = [line for line, _ in rows]
        return pd.DataFrame([cells for _, cells in rows], lines, list(headings), dtype="str"), delimiter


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
    except (OSError, ValueError, csv.Error, EOFError, zlib.error) as error:
        raise RequestError(f"{file} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _parsed(file: Path, *, whole: bool = False) -> tuple[str | None, Sequence[str], list[Row]]:
    """The delimiter, the headings and the rows."""
    if file.suffix.lower() in (".xlsx", ".xlsm", ".xls"):
        return None, *_body(read_sheet(file), whole)
    with (gzip.open if is_gzip(file) else open)(file, "rt", encoding="utf-8-sig") as source:
        if len(text := source.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise RequestError(f"it has over {MAX_BYTES // 10**6} MB")
    delimiter = max(",;\t|", key=lambda mark: _evenness(text, mark))
    return delimiter, *_body(list(_rows(text, delimiter)), whole)


def column_name(heading: str) -> str:
    """Letters keep their combining marks."""
    kept = (letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in heading.lower())
    return "_".join("".join(kept).split())


def _rows(text: str, delimiter: str) -> Iterable[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, tuple(cells)) for cells in reader if "".join(cells).strip())


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows have one width. Decimal commas split the data, but not the heading."""
    widths = Counter(len(cells) for _, cells in islice(_rows(text[:500_000], delimiter), _HEAD_ROWS))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _body(rows: Sequence[Row], whole: bool) -> tuple[Sequence[str], list[Row]]:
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
    while body and _is_footer(body[-1][1], widest, whole):
        body.pop()
    named = max(number for number, cell in enumerate(heading, start=1) if cell.strip())
    for at, (line, cells) in enumerate(body):
        if len(cells) == named:  # copying every row would cost over a second for a million
            continue
        if len(cells) < named or "".join(cells[named:]).strip():
            raise RequestError(f"row {line} has {len(cells)} cells, but the heading has {named}")
        body[at] = line, cells[:named]
    if not body:
        raise RequestError("it has a heading, but no rows")
    _names(heading)  # refuses too many, and twins
    return heading[:named], body


def _is_footer(cells: Sequence[str], width: int, whole: bool) -> bool:
    words = [cell.strip() for cell in cells if cell.strip()]
    is_note = len(words) == 1 and width > 2 and not re.fullmatch(r"[-+\d.,]+", words[0])
    return (is_note and not (whole and len(cells) >= width)) or bool(_SUMMARY.fullmatch(words[0].rstrip(":")))


def _names(headings: Iterable[str]) -> list[str]:
    names = [column_name(heading) or f"unnamed_{number}" for number, heading in enumerate(headings)]
    if len(names) > MAX_COLUMNS:
        raise RequestError(f"it has over {MAX_COLUMNS:,} columns")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise RequestError(f"more than one column is named {twice[0]}")
    return names
