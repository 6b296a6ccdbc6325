"""Measures an xlsx workbook without loading it.

Calamine keeps a sheet as a rectangle, so one stray cell far from the table can take gigabytes.
"""

import zipfile
from array import array
from functools import cache
from typing import IO
from xml.parsers import expat

from storage.files.reading import check_size
from storage.tables import limits


def check_xlsx(archive: zipfile.ZipFile) -> None:
    """Raises ValueError if the workbook is too large unpacked, in cells or in text."""
    unpacked = sum(member.file_size for member in archive.infolist())
    try:
        check_size(unpacked, limits.MAX_UNPACKED_WORKBOOK_BYTES)
    except ValueError as error:
        raise ValueError(f"unpacked, {error}; save it as CSV") from None
    names = [name for name in archive.namelist() if name.lower().endswith(".xml")]
    shared = [name for name in names if name.lower().endswith("sharedstrings.xml")]
    meter = _Meter()
    for name in shared + [name for name in names if "sheets/" in name.lower()]:
        with archive.open(name) as part:
            meter.measure(part)


def check_extent(rows: int, columns: int, cells_before: int) -> None:
    """Raises ValueError if a sheet that reaches this far takes its workbook over the limit."""
    if cells_before + rows * columns > limits.MAX_WORKBOOK_CELLS:
        raise ValueError(
            f"a sheet reaches to row {rows:,} and column {columns:,}, which is over a workbook's limit of "
            f"{limits.MAX_WORKBOOK_CELLS:,} cells; delete any stray cells, or save it as CSV"
        )


class _Meter:
    """Adds up the cells and the text of the parts that it is given, the shared strings first."""

    def __init__(self) -> None:
        self._shared_lengths = array("L")
        self._cells = self._characters = 0
        self._row = self._column = self._rows = self._columns = 0
        self._in_shared_string = self._refers_to_shared = False

    def measure(self, part: IO[bytes]) -> None:
        self._row = self._rows = self._columns = 0
        self._in_shared_string = self._refers_to_shared = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = self._text
        try:
            parser.ParseFile(part)
        except (expat.ExpatError, IndexError) as error:
            raise ValueError(f"it is not a workbook ({error})") from None
        self._cells += self._rows * self._columns

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        match name.rpartition(":")[2]:
            case "c":
                letters = attributes.get("r", "").rstrip("0123456789")
                self._column = _column_number(letters) if letters else self._column + 1
                self._refers_to_shared = attributes.get("t") == "s"
            case "v" | "is" if self._row > self._rows or self._column > self._columns:
                # Only a cell with a value counts. Formatting alone often reaches the sheet's last row.
                self._rows, self._columns = max(self._rows, self._row), max(self._columns, self._column)
                check_extent(self._rows, self._columns, self._cells)
            case "row":
                self._row, self._column = int(attributes.get("r", self._row + 1)), 0
            case "si":
                self._shared_lengths.append(0)
                self._in_shared_string = True

    def _text(self, text: str) -> None:
        if self._in_shared_string:
            self._shared_lengths[-1] += len(text)
        elif self._refers_to_shared and text.isdecimal():
            self._characters += self._shared_lengths[int(text)]
        else:
            self._characters += len(text)
        if self._characters > limits.MAX_WORKBOOK_CHARACTERS:
            raise ValueError(f"its cells are over the limit of {limits.MAX_WORKBOOK_CHARACTERS:,} characters")


@cache
def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
