"""Reads text line by line, with limits on the length of a line and on blank lines."""

from collections.abc import Iterator
from functools import partial
from typing import IO

MAX_BLANK_CHARACTERS = 1_000_000


def limited_lines(text: IO[str], max_characters: int) -> Iterator[str]:
    """Yields each line with its line end, the blank ones too.

    Raises:
        ValueError: A line is longer than `max_characters`, or there are too many blank lines.
    """
    blank_characters = 0
    read_line = partial(text.readline, max_characters + 1)
    for number, line in enumerate(iter(read_line, ""), start=1):
        if len(line) > max_characters:
            raise ValueError(f"line {number} is over {max_characters:,} characters")
        if line.isspace():
            blank_characters += len(line)
            if blank_characters > MAX_BLANK_CHARACTERS:
                raise ValueError(
                    f"the blank lines up to line {number} are over the limit of "
                    f"{MAX_BLANK_CHARACTERS:,} characters"
                )
        elif blank_characters:
            # A line of text lowers the count only by its own length. If it reset the count, a few short
            # lines among the blank ones would defeat the limit.
            blank_characters = max(blank_characters - len(line), 0)
        yield line


def non_blank_lines(text: IO[str], max_characters: int) -> Iterator[tuple[int, str]]:
    """Yields the number and text of each line that is not blank, within `limited_lines`' limits."""
    for number, line in enumerate(limited_lines(text, max_characters), start=1):
        if not line.isspace():
            yield number, line
