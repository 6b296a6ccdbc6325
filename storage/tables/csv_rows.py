"""Detects a CSV file's delimiter, and reads its rows one at a time."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO

from storage.files.lines import limited_lines
from storage.tables import limits
from storage.tables.body import HEAD_ROWS, NumberedRow

_DELIMITERS = ",;\t|"
_HEAD_CHARACTERS = 500_000


def read_csv(text: IO[str]) -> tuple[str, Iterator[NumberedRow]]:
    """Returns the delimiter, and the rows that are not empty."""
    lines = limited_lines(text, limits.MAX_ROW_CHARACTERS)
    head, characters = [], 0
    while characters < _HEAD_CHARACTERS and (line := next(lines, "")):
        head.append(line)
        characters += len(line)
    delimiter = max(_DELIMITERS, key=lambda mark: _delimiter_score(head, mark))
    return delimiter, _rows(chain(head, lines), delimiter)


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[NumberedRow]:
    row_characters = 0

    def counted_lines() -> Iterator[str]:
        """Yields the lines, and limits a row's length, since quoted cells can span many lines."""
        nonlocal row_characters
        for line in lines:
            row_characters += len(line)
            if row_characters > limits.MAX_ROW_CHARACTERS:
                raise ValueError(f"a row is over {limits.MAX_ROW_CHARACTERS:,} characters")
            yield line

    reader = csv.reader(counted_lines(), delimiter=delimiter, skipinitialspace=True)
    empty_rows = 0
    for cells in reader:
        row_characters = 0
        if "".join(cells).strip():
            yield reader.line_num, cells
            continue
        empty_rows += 1
        if empty_rows > limits.MAX_ROWS:
            raise ValueError(f"it is over the limit of {limits.MAX_ROWS:,} empty rows")


def _delimiter_score(head: Sequence[str], delimiter: str) -> tuple[int, int]:
    """Returns how many of the first rows this delimiter splits to the same width, and that width.

    Decimal commas score lower than the true delimiter, because they split the data but not the heading.
    """
    widths = Counter(len(cells) for _, cells in islice(_rows(head, delimiter), HEAD_ROWS))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))
