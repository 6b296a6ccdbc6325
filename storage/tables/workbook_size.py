"""Measures an xlsx workbook without loading it.

Calamine, the library that reads workbooks, keeps a sheet as a rectangle. So one stray cell far from the table
can take gigabytes.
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
    counter = _SizeCounter()
    for name in shared + [name for name in names if "sheets/" in name.lower()]:
        with archive.open(name) as part:
            counter.measure(part)


def check_extent(rows: int, columns: int, cells_before: int) -> None:
    """Raises ValueError if a sheet that reaches this far takes its workbook over the limit."""
    if cells_before + rows * columns > limits.MAX_WORKBOOK_CELLS:
        raise ValueError(
            f"a sheet reaches to row {rows:,} and column {columns:,}, which is over a workbook's limit of "
            f"{limits.MAX_WORKBOOK_CELLS:,} cells; delete any stray cells, or save it as CSV"
        )


class _SizeCounter:
    """Adds up the cells and the text in a workbook's XML parts, and raises ValueError at a limit.

    A cell may refer by number to a shared string, so the part with those strings must be measured first.
    """

    def __init__(self) -> None:
        self._shared_lengths = array("L")
        self._cells = self._characters = 0  # The totals of the workbook so far.
        self._row = self._column = 0  # Where the parser is in the current sheet.
        self._last_row = self._last_column = 0  # How far that sheet's values reach.
        self._in_shared_string = self._refers_to_shared = False

    def measure(self, part: IO[bytes]) -> None:
        self._row = self._last_row = self._last_column = 0
        self._in_shared_string = self._refers_to_shared = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._on_element
        parser.CharacterDataHandler = self._on_text
        try:
            parser.ParseFile(part)
        except (expat.ExpatError, IndexError) as error:
            raise ValueError(f"it is not a workbook ({error})") from None
        self._cells += self._last_row * self._last_column

    def _on_element(self, name: str, attributes: dict[str, str]) -> None:
        match name.rpartition(":")[2]:
            case "c":  # A cell. Its attribute r is a reference such as B7, and t is its type.
                letters = attributes.get("r", "").rstrip("0123456789")
                self._column = _column_number(letters) if letters else self._column + 1
                self._refers_to_shared = attributes.get("t") == "s"
            case "v" | "is" if self._row > self._last_row or self._column > self._last_column:
                # Only a value or an inline string counts. Formatting alone often reaches the last row.
                self._last_row, self._last_column = (
                    max(self._last_row, self._row),
                    max(self._last_column, self._column),
                )
                check_extent(self._last_row, self._last_column, self._cells)
            case "row":
                self._row, self._column = int(attributes.get("r", self._row + 1)), 0
            case "si":  # A shared string.
                self._shared_lengths.append(0)
                self._in_shared_string = True

    def _on_text(self, text: str) -> None:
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
    """Returns 1 for column A, 27 for AA, and so on."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
