"""The cells of a workbook's one table, as text."""

import contextlib
import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from storage.errors import InputError
from storage.tables.body import Row
from storage.tables.workbook_size import check_extent, check_xlsx

_STYLES = "xl/styles.xml"
# The two built-in formats, or one of the workbook's own.
_PERCENT = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')


def read_sheet(file: Path) -> tuple[Iterator[Row], list[str]]:
    """Returns the table's rows that are not empty, and a sentence on any other sheet that has cells."""
    sheets = _read_sheets(file)
    longest = max(map(len, sheets.values()), default=0)
    tables = [name for name, rows in sheets.items() if rows and len(rows) * 10 > longest]
    if len(tables) != 1:
        raise InputError(f"it must have one sheet with a table, and has {', '.join(tables) or 'none'}")
    table = sheets.pop(tables[0])
    _as_shown(file, tables[0], table)
    notes = []
    if others := [name for name, rows in sheets.items() if rows]:
        notes.append(f"Only the sheet {tables[0]} is read, and not the much shorter {', '.join(others)}.")
    rows = enumerate((list(map(_written, cells)) for cells in table), start=1)
    return ((number, cells) for number, cells in rows if "".join(cells).strip()), notes


def _read_sheets(file: Path) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            check_xlsx(archive)
    sheets, cells = {}, 0
    try:
        with CalamineWorkbook.from_path(file) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                last_row, last_column = sheet.end or (-1, -1)
                check_extent(last_row + 1, last_column + 1, cells)  # an xls file has not been measured
                cells += (last_row + 1) * (last_column + 1)
                sheets[name] = _unmerged(sheet)
    except CalamineError as error:
        raise InputError(f"it is not a workbook ({error})") from None
    return sheets


def _unmerged(sheet: Any) -> list[list[Any]]:
    """A cell that is merged downwards holds for each of its rows."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _as_shown(file: Path, name: str, rows: list[list[Any]]) -> None:
    """A cell that shows 3% holds 0.03. Calamine knows no formats, and openpyxl is slow."""
    if file.suffix.lower() == ".xls":
        return
    with zipfile.ZipFile(file) as archive:
        styles = archive.read(_STYLES) if _STYLES in archive.namelist() else b""
    if not _PERCENT.search(styles.partition(b"<cellStyleXfs")[0] + styles.partition(b"<cellXfs")[2]):
        return
    from openpyxl import load_workbook

    with contextlib.closing(load_workbook(file, read_only=True, data_only=True)) as book:
        for cell in chain.from_iterable(book[name].iter_rows(max_row=len(rows), max_col=len(rows[0]))):
            if isinstance(cell.value, int | float) and re.search(r'(?<![\\"])%', cell.number_format):
                rows[cell.row - 1][cell.column - 1] = round(100.0 * cell.value, 10)


def _written(value: object) -> str:
    """With a fourth decimal, a number's point cannot be taken for a thousands mark."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else re.sub(r"\.\d{3}$", r"\g<0>0", repr(value))
    return str(value)
