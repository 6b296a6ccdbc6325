"""Distinguishes a row of totals from a row of data that happens to begin with a word such as "average"."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from storage.tables.cells import numbers_as_written

_MEAN_LABELS = ("average", "mean")
_LABEL = re.compile(r"(grand |sub)?totals?|sum|average|mean")
_MAX_LAST_ROWS = 20

Mask = NDArray[np.bool_]


def is_total_label(cell: str) -> bool:
    """Returns whether a cell is a word such as "Total:" or "average"."""
    return bool(_LABEL.fullmatch(cell.strip().rstrip(":").lower()))


def find_totals(cells: pd.DataFrame) -> list[int]:
    """Returns the index of each row whose numbers are the sums or the means of the rows above it.

    Only a label that the table ends with is considered, and only if every row with that label adds up.
    Otherwise the label is a category, and all of its rows are data.
    """
    if cells.empty or not is_total_label(_row_labels(cells.tail(1)).iloc[0]):
        return []
    labels = _row_labels(cells)
    last_labels = list(takewhile(is_total_label, labels.iloc[::-1].head(_MAX_LAST_ROWS)))
    is_data = np.ones(len(cells), bool)
    for label in dict.fromkeys(reversed(last_labels)):
        has_label = labels.eq(label).to_numpy(bool)
        if _are_totals(cells, has_label, is_data & ~has_label, only_means=label in _MEAN_LABELS):
            is_data &= ~has_label
    return cells.index[~is_data].tolist()


def _row_labels(cells: pd.DataFrame) -> pd.Series:
    """Returns each row's first filled cell, in lower case."""
    labels = cells.iloc[:, 0].str.strip()
    for column in range(1, cells.shape[1]):
        if labels.ne("").all():
            break
        labels = labels.where(labels.ne(""), cells.iloc[:, column].str.strip())
    return labels.str.rstrip(":").str.lower()


def _are_totals(cells: pd.DataFrame, is_candidate: Mask, is_data: Mask, *, only_means: bool) -> bool:
    """Returns whether each candidate row has a number, and each number is its column's sum or mean."""
    positions = np.flatnonzero(is_candidate)
    has_number = np.zeros(len(positions), bool)
    for _, column in cells.items():
        is_number = np.zeros(len(positions), bool)
        matches = np.zeros(len(positions), bool)
        for mark in ".,":
            candidates, _ = numbers_as_written(column.iloc[positions], mark)
            is_number |= ~np.isnan(candidates)
            if not np.isnan(candidates).all() and not matches.all():
                matches |= _match_column(column, mark, positions, is_data, only_means=only_means)
        if (is_number & ~matches).any():
            return False
        has_number |= is_number
    return bool(has_number.all())


def _match_column(
    column: pd.Series, mark: str, positions: NDArray[np.intp], is_data: Mask, *, only_means: bool
) -> Mask:
    """Returns for each candidate row whether its number in this column is a sum or a mean of the data.

    The sum or mean may cover all the data above the row or, in a subtotal, that since the previous candidate.
    """
    values, last_digit_units = numbers_as_written(column, mark)
    is_counted = is_data & ~np.isnan(values)
    # A spreadsheet adds up the exact values, and then writes each with as many decimals as it shows. So each
    # written decimal has a rounding error, and these errors add up as independent ones do: by their squares.
    rounding_errors = np.where(last_digit_units < 1, last_digit_units, 0)
    terms = (
        np.where(is_counted, values, 0),
        np.where(is_counted, rounding_errors**2, 0),
        is_counted,
        is_data,
    )
    since_top = np.array([np.cumsum(term)[positions] for term in terms], float)
    since_previous = np.diff(since_top, prepend=0)

    stated = values[positions]
    tolerance = last_digit_units[positions] / 2 + np.abs(stated) * 1e-9  # Its own rounding, and a float's.
    matches = np.zeros(len(positions), bool)
    for sums, squared_errors, counts, row_counts in (since_top, since_previous):
        sum_error = squared_errors**0.5
        divisors = np.maximum(counts, 1)
        matches |= (counts > 1) & (np.abs(stated - sums / divisors) <= tolerance + sum_error / divisors)
        if not only_means:
            matches |= (counts > 0) & (np.abs(stated - sums) <= tolerance + sum_error)
            # Under a column of text, a total counts the rows.
            matches |= (counts == 0) & (row_counts > 0) & (stated == row_counts)
    return matches
