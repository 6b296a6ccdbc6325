"""Reads the one table in an Excel workbook, as rows of text."""

import contextlib
import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from storage.errors import InputError
from storage.tables.body import NumberedRow
from storage.tables.workbook_size import check_extent, check_xlsx

_STYLES = "xl/styles.xml"
# A sheet is ignored if the longest sheet has at least this many times as many rows.
_MIN_LENGTH_RATIO = 10
# One of Excel's two built-in formats for percentages, or one of the workbook's own.
_PERCENT_FORMAT = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')


def read_sheet(file: Path) -> tuple[Iterator[NumberedRow], list[str]]:
    """Returns the table's rows that are not empty, and a sentence on any other sheet that has cells."""
    sheets = _read_sheets(file)
    longest = max(map(len, sheets.values()), default=0)
    tables = [name for name, rows in sheets.items() if rows and len(rows) * _MIN_LENGTH_RATIO > longest]
    if len(tables) != 1:
        raise InputError(f"it must have one sheet with a table, and has {', '.join(tables) or 'none'}")
    table = sheets.pop(tables[0])
    _scale_percentages(file, tables[0], table)
    notes = []
    if others := [name for name, rows in sheets.items() if rows]:
        notes.append(f"Only the sheet {tables[0]} is read, and not the much shorter {', '.join(others)}.")
    rows = enumerate((list(map(_cell_text, cells)) for cells in table), start=1)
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
                check_extent(last_row + 1, last_column + 1, cells)  # `check_xlsx` does not cover xls.
                cells += (last_row + 1) * (last_column + 1)
                sheets[name] = _unmerged_rows(sheet)
    except CalamineError as error:
        raise InputError(f"it is not a workbook ({error})") from None
    return sheets


def _unmerged_rows(sheet: Any) -> list[list[Any]]:
    """Returns the sheet's rows, with a cell that is merged downwards repeated in each of its rows."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _scale_percentages(file: Path, name: str, rows: list[list[Any]]) -> None:
    """Changes each cell that shows 3% from the 0.03 that it holds to 3, in place.

    Calamine, which reads the cells, does not give their formats, so openpyxl is needed. It is slow, and is
    run only if the workbook uses a percent format.
    """
    if file.suffix.lower() == ".xls":
        return
    with zipfile.ZipFile(file) as archive:
        styles = archive.read(_STYLES) if _STYLES in archive.namelist() else b""
    # The named styles in between are skipped, because they may list a percent format that no cell uses.
    own_formats, cell_formats = styles.partition(b"<cellStyleXfs")[0], styles.partition(b"<cellXfs")[2]
    if not _PERCENT_FORMAT.search(own_formats + cell_formats):
        return
    from openpyxl import load_workbook

    with contextlib.closing(load_workbook(file, read_only=True, data_only=True)) as book:
        for cell in chain.from_iterable(book[name].iter_rows(max_row=len(rows), max_col=len(rows[0]))):
            # A % that is escaped or quoted in the format is only text, and scales nothing.
            if isinstance(cell.value, int | float) and re.search(r'(?<![\\"])%', cell.number_format):
                rows[cell.row - 1][cell.column - 1] = round(100.0 * cell.value, 10)


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if value.is_integer():
        return str(int(value))
    # Three decimals get a 0 as a fourth, so that the point cannot be taken for a thousands mark.
    return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value))
