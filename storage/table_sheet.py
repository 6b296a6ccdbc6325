"""The cells of a workbook's one table, as text."""

import contextlib
import re
import zipfile
from itertools import chain
from pathlib import Path
from typing import Any

from storage.errors import RequestError

_STYLES = "xl/styles.xml"
# The two built-in formats, or one of the workbook's own.
_PERCENT = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')


def read_sheet(file: Path) -> list[tuple[int, list[str]]]:
    """Each row's number and cells."""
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
    _as_shown(file, tables[0], sheets[tables[0]])
    rows = enumerate((list(map(_written, cells)) for cells in sheets[tables[0]]), start=1)
    return [(number, cells) for number, cells in rows if "".join(cells).strip()]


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
        for cell in chain.from_iterable(book[name].iter_rows()):
            if isinstance(cell.value, int | float) and re.search(r'(?<![\\"])%', cell.number_format):
                rows[cell.row - 1][cell.column - 1] = round(100.0 * cell.value, 10)


def _written(value: object) -> str:
    """With a fourth decimal, a number's point cannot be taken for a thousands mark."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else re.sub(r"\.\d{3}$", r"\g<0>0", repr(value))
    return str(value)
