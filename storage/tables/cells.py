"""Turns a table's cells into columns of numbers or text, as people write them."""

import re
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from storage.errors import InputError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "--", "?", "\N{EM DASH}", "\N{EN DASH}"}
_TRUTH = {"true": 1.0, "false": 0.0}
_WITH_UNIT = r"^([-+]?[\d.,' ]*\d) ?(%|[A-Za-z/]{1,6})$"
# How a cell may spell the unit in which its column's name ends.
_UNITS = {"kbps": ("kbit/s", "kbps", "kb/s", "kbit"), "ms": ("ms", "msec"), "s": ("s", "sec"), "pct": ("%",)}
_A_KNOWN_UNIT = f" ?(?:{'|'.join(chain.from_iterable(_UNITS.values()))})$"
# By decimal mark. The other mark may group thousands.
_NUMBERS = {
    mark: rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][-+]?\d+)?"
    for mark, other in (".,", ",.")
}
# A float would round it.
_LONG_ID = r"\d{16,}"
# Below this share of numbers, a column is text that happens to hold some.
_MOSTLY = 0.8


def typed(cells: pd.DataFrame, delimiter: str | None, others: pd.DataFrame | None = None) -> pd.DataFrame:
    """Returns the table with each column as numbers or as text.

    The index holds each row's line, for messages. `others` are more columns of the same file.
    """
    columns, undecided = {}, {}
    shown = set()
    for name in cells:
        text = _tidied(cells[name])
        fits = _fits(text)
        marks = _marks(fits)
        if len(text) and text.str.fullmatch(_LONG_ID).all():
            columns[name] = text
        elif not marks:
            columns[name] = _as_words(text, fits)
        elif len(marks) == 1:
            shown.add(marks[0])
            columns[name] = _as_numbers(text, marks[0])
        elif text.str.contains("[.,]").any():
            undecided[name] = text
        else:
            columns[name] = _as_numbers(text, ".")
    if undecided and others is not None:
        beside = (_marks(_fits(_tidied(each.rename("")))) for _, each in others.items())
        shown |= {marks[0] for marks in beside if len(marks) == 1}
    for name, text in undecided.items():
        columns[name] = _as_numbers(text, _mark(text, shown, delimiter))
    return pd.DataFrame({name: columns[name] for name in cells}, index=cells.index, copy=False)


def _as_numbers(text: pd.Series, mark: str) -> pd.Series:
    return _digits(text, mark).astype("float64[pyarrow]").astype(float)


def _as_words(text: pd.Series, fits: pd.DataFrame) -> pd.Series:
    """Returns true and false as 1 and 0, and other text as it is. A stray word among numbers is refused."""
    if fits.any(axis=1).mean() >= _MOSTLY and not re.search("^id_|id$", str(text.name)):
        line = fits[fits.mean().idxmax()].idxmin()
        raise InputError(
            f"row {line}: {text.to_dict()[line][:40]!r} in {text.name} is not a number like the others"
        )
    words = text.str.lower()
    return words.map(_TRUTH).astype(float) if words.isin(_TRUTH).all() else text


def numbers_as_written(cells: pd.Series, mark: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns each cell's number by this decimal mark, or NaN, and the place value of its last digit."""
    text = _stripped(cells).str.replace(_WITH_UNIT, r"\1", regex=True)
    digits = _digits(text.where(text.str.fullmatch(_NUMBERS[mark])), mark)
    decimals = digits.str.replace(r"^[^.]*\.?|[eE].*", "", regex=True).str.len().to_numpy(float)
    values = digits.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return np.asarray(values, np.float64), np.asarray(10.0**-decimals, np.float64)


def _digits(text: pd.Series, mark: str) -> pd.Series:
    return text.str.replace(f"[^-+eE0-9{mark}]", "", regex=True).str.replace(",", ".")


def _stripped(cells: pd.Series) -> pd.Series:
    return cells.str.replace("[\u00a0\u202f]", " ", regex=True).str.replace("\u2212", "-").str.strip()


def _without_gaps(text: pd.Series) -> pd.Series:
    """Drops the empty cells. `none` is a category, except among numbers, where it is Python's gap."""
    words = text.str.lower()
    is_gap, is_none = words.isin(_MISSING), words.eq("none")
    if is_none.any():
        others = words[~(is_gap | is_none)]
        if others.empty:
            among_numbers = str(text.name).rpartition("_")[2] in _UNITS
        else:
            is_number = _fits(others.str.replace(_A_KNOWN_UNIT, "", regex=True)).any(axis=1)
            among_numbers = (is_number | others.isin(_TRUTH)).mean() >= _MOSTLY
        if among_numbers:
            is_gap |= is_none
    return text[~is_gap] if is_gap.any() else text


def _fits(text: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({mark: text.str.fullmatch(number) for mark, number in _NUMBERS.items()})


def _marks(fits: pd.DataFrame) -> list[str]:
    return [mark for mark in _NUMBERS if fits[mark].all()]


def _tidied(cells: pd.Series) -> pd.Series:
    """Without the missing ones, and without a unit that all of them carry."""
    text = _without_gaps(_stripped(cells))
    if len(text) and re.match(_WITH_UNIT, text.iloc[0]):
        parts = text.str.extract(_WITH_UNIT)
        if parts[1].nunique(dropna=False) == 1:
            unit, stated = parts[1].iloc[0], _UNITS.get(str(cells.name).rpartition("_")[2])
            if stated and unit.lower() not in stated:
                raise InputError(
                    f"row {text.index[0]}: {cells.name} is in {stated[0]}, but has {text.iloc[0]}"
                )
            return pd.Series(parts[0], name=cells.name)
    return text


def _mark(text: pd.Series, shown: set[str], delimiter: str | None) -> str:
    """Of a column whose marks all stand before three digits, so that either reading is possible."""
    marked = text[text.str.contains("[.,]")]
    if len(shown) == 1:
        return min(shown)
    if delimiter == "," and not shown:
        return "."
    mark = "." if "." in marked.iloc[0] else ","
    if len(marked) == len(text) and not shown and (mark == ",") == (delimiter == ";"):
        return mark
    raise InputError(
        f"row {marked.index[0]}: {marked.iloc[0]} in {text.name} could have a decimal or a thousands mark;"
        " write its numbers with a decimal point and no thousands marks"
    )
