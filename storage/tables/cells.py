"""Turns a table's cells into columns of numbers or of text, however people have written them.

The decimal mark may be a point or a comma, and the other may group thousands. A column such as "1,234" can be
read either way, and is then decided by the file's other columns and its delimiter.
"""

import re
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from storage.errors import InputError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "--", "?", "\N{EM DASH}", "\N{EN DASH}"}
_BOOLEANS = {"true": 1.0, "false": 0.0}
# A number and then a unit, such as "2,500 kbit/s".
_WITH_UNIT = r"^([-+]?[\d.,' ]*\d) ?(%|[A-Za-z/]{1,6})$"
# How a cell may spell the unit in which its column's name ends.
_UNITS = {"kbps": ("kbit/s", "kbps", "kb/s", "kbit"), "ms": ("ms", "msec"), "s": ("s", "sec"), "pct": ("%",)}
_KNOWN_UNIT = f" ?(?:{'|'.join(chain.from_iterable(_UNITS.values()))})$"
# A number with this many digits is an id. It stays text, because a float would round it.
_LONG_ID = r"\d{16,}"
# Below this share of numbers, a column is text that happens to hold some.
_MIN_NUMBER_SHARE = 0.8


def _number_pattern(decimal_mark: str, thousands_mark: str) -> str:
    grouped_digits = rf"[1-9]\d{{0,2}}(?:[{thousands_mark}' ]\d{{3}})+"
    with_whole_part = rf"(?:\d+|{grouped_digits})(?:[{decimal_mark}]\d*)?"
    only_fraction = rf"[{decimal_mark}]\d+"
    return rf"[-+]?(?:{with_whole_part}|{only_fraction})(?:[eE][-+]?\d+)?"


_NUMBER_BY_MARK = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def parse_columns(
    cells: pd.DataFrame, delimiter: str | None, other_columns: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Returns the table with each column as numbers or as text.

    Args:
        cells: The table as text. Its index holds each row's line, for messages.
        delimiter: The file's delimiter, which hints at its decimal mark.
        other_columns: More columns of the same file, which serve only to show its decimal mark.

    Raises:
        InputError: A column has a word among its numbers, the wrong unit, or an unclear decimal mark.
    """
    columns, ambiguous = {}, {}
    marks_in_file = set()
    for name in cells:
        text = _clean_column(cells[name])
        is_number = _match_numbers(text)
        marks = _possible_marks(is_number)
        if len(text) and text.str.fullmatch(_LONG_ID).all():
            columns[name] = text
        elif not marks:
            columns[name] = _as_words(text, is_number)
        elif len(marks) == 1:
            marks_in_file.add(marks[0])
            columns[name] = _as_numbers(text, marks[0])
        elif text.str.contains("[.,]").any():
            ambiguous[name] = text
        else:
            columns[name] = _as_numbers(text, ".")
    if ambiguous and other_columns is not None:
        marks_in_file |= _certain_marks(other_columns)
    for name, text in ambiguous.items():
        columns[name] = _as_numbers(text, _choose_mark(text, marks_in_file, delimiter))
    return pd.DataFrame({name: columns[name] for name in cells}, index=cells.index, copy=False)


def _certain_marks(cells: pd.DataFrame) -> set[str]:
    """Returns the decimal marks of the columns that can be read in only one way."""
    certain = set()
    for _, column in cells.items():
        text = _clean_column(column.rename(""))  # Without its name, its unit is not checked.
        marks = _possible_marks(_match_numbers(text))
        if len(marks) == 1:
            certain.add(marks[0])
    return certain


def _as_numbers(text: pd.Series, mark: str) -> pd.Series:
    return _plain_digits(text, mark).astype("float64[pyarrow]").astype(float)


def _as_words(text: pd.Series, is_number: pd.DataFrame) -> pd.Series:
    """Returns true and false as 1 and 0, and other text as it is. A stray word among numbers is refused."""
    is_id_column = re.search("^id_|id$", str(text.name))
    if is_number.any(axis=1).mean() >= _MIN_NUMBER_SHARE and not is_id_column:
        likeliest_mark = is_number.mean().idxmax()
        line = is_number[likeliest_mark].idxmin()  # The first cell that is no number.
        raise InputError(
            f"row {line}: {text.to_dict()[line][:40]!r} in {text.name} is not a number like the others"
        )
    words = text.str.lower()
    return words.map(_BOOLEANS).astype(float) if words.isin(_BOOLEANS).all() else text


def numbers_as_written(cells: pd.Series, mark: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns each cell's number by this decimal mark, or NaN, and the place value of its last digit."""
    text = _normalise(cells).str.replace(_WITH_UNIT, r"\1", regex=True)
    digits = _plain_digits(text.where(text.str.fullmatch(_NUMBER_BY_MARK[mark])), mark)
    decimals = digits.str.replace(r"^[^.]*\.?|[eE].*", "", regex=True).str.len().to_numpy(float)
    values = digits.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return np.asarray(values, np.float64), np.asarray(10.0**-decimals, np.float64)


def _plain_digits(text: pd.Series, mark: str) -> pd.Series:
    """Rewrites numbers with a decimal point and no thousands marks."""
    return text.str.replace(f"[^-+eE0-9{mark}]", "", regex=True).str.replace(",", ".")


def _normalise(cells: pd.Series) -> pd.Series:
    """Replaces no-break spaces and the typographic minus with plain ones, and strips each cell."""
    return cells.str.replace("[\u00a0\u202f]", " ", regex=True).str.replace("\u2212", "-").str.strip()


def _drop_missing(text: pd.Series) -> pd.Series:
    """Drops the cells that mean "no value". `none` is dropped among numbers, but kept among words."""
    words = text.str.lower()
    is_missing, is_none = words.isin(_MISSING), words.eq("none")
    if is_none.any():
        others = words[~(is_missing | is_none)]
        if others.empty:
            among_numbers = str(text.name).rpartition("_")[2] in _UNITS
        else:
            is_number = _match_numbers(others.str.replace(_KNOWN_UNIT, "", regex=True)).any(axis=1)
            among_numbers = (is_number | others.isin(_BOOLEANS)).mean() >= _MIN_NUMBER_SHARE
        if among_numbers:
            is_missing |= is_none
    return text[~is_missing] if is_missing.any() else text


def _match_numbers(text: pd.Series) -> pd.DataFrame:
    """Returns a column for each decimal mark, which says whether a cell is a number by that mark."""
    return pd.DataFrame({mark: text.str.fullmatch(number) for mark, number in _NUMBER_BY_MARK.items()})


def _possible_marks(is_number: pd.DataFrame) -> list[str]:
    """Returns the decimal marks by which every cell is a number."""
    return [mark for mark in _NUMBER_BY_MARK if is_number[mark].all()]


def _clean_column(cells: pd.Series) -> pd.Series:
    """Returns the cells without the missing ones, and without a unit that all of them carry."""
    text = _drop_missing(_normalise(cells))
    if text.empty or not re.match(_WITH_UNIT, text.iloc[0]):
        return text
    parts = text.str.extract(_WITH_UNIT)
    numbers, units = parts[0], parts[1]
    if units.nunique(dropna=False) != 1:
        return text
    expected_units = _UNITS.get(str(cells.name).rpartition("_")[2])
    if expected_units and units.iloc[0].lower() not in expected_units:
        raise InputError(
            f"row {text.index[0]}: {cells.name} is in {expected_units[0]}, but has {text.iloc[0]}"
        )
    return pd.Series(numbers, name=cells.name)


def _choose_mark(text: pd.Series, marks_in_file: set[str], delimiter: str | None) -> str:
    """Returns the decimal mark of a column that can be read either way, or raises InputError."""
    if len(marks_in_file) == 1:
        return next(iter(marks_in_file))
    with_mark = text[text.str.contains("[.,]")]
    if not marks_in_file:
        if delimiter == ",":
            return "."
        # A mark that is in every cell, and is the usual one for the delimiter, is taken as decimal.
        mark = "." if "." in with_mark.iloc[0] else ","
        usual_mark = "," if delimiter == ";" else "."
        if len(with_mark) == len(text) and mark == usual_mark:
            return mark
    raise InputError(
        f"row {with_mark.index[0]}: {with_mark.iloc[0]} in {text.name} could have a decimal or a thousands "
        "mark; write its numbers with a decimal point and no thousands marks"
    )
