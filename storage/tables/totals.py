"""Tells a row of totals from a row of data that happens to begin with a word such as "average"."""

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
    return bool(_LABEL.fullmatch(cell.strip().rstrip(":").lower()))


def find_totals(cells: pd.DataFrame) -> list[int]:
    """Returns the index of each row whose numbers are the sums or the means of the rows above it.

    Only a label that the table ends with is considered, and only if every row with that label adds up.
    Otherwise the label is a category, and all of its rows are data.
    """
    if cells.empty or not is_total_label(_labels(cells.tail(1)).iloc[0]):
        return []
    labels = _labels(cells)
    last_labels = list(takewhile(is_total_label, labels.iloc[::-1].head(_MAX_LAST_ROWS)))
    is_data = np.ones(len(cells), bool)
    for label in dict.fromkeys(reversed(last_labels)):
        has_label = labels.eq(label).to_numpy(bool)
        if _add_up(cells, has_label, is_data & ~has_label, only_means=label in _MEAN_LABELS):
            is_data &= ~has_label
    return cells.index[~is_data].tolist()


def _labels(cells: pd.DataFrame) -> pd.Series:
    """Returns each row's first filled cell, in lower case."""
    labels = cells.iloc[:, 0].str.strip()
    for column in range(1, cells.shape[1]):
        if labels.ne("").all():
            break
        labels = labels.where(labels.ne(""), cells.iloc[:, column].str.strip())
    return labels.str.rstrip(":").str.lower()


def _add_up(cells: pd.DataFrame, is_candidate: Mask, is_data: Mask, *, only_means: bool) -> bool:
    """Says whether each candidate row has a number, and all of its numbers sum up their columns."""
    places = np.flatnonzero(is_candidate)
    has_number = np.zeros(len(places), bool)
    for _, column in cells.items():
        is_number = np.zeros(len(places), bool)
        matches = np.zeros(len(places), bool)
        for mark in ".,":
            candidates, _ = numbers_as_written(column.iloc[places], mark)
            is_number |= ~np.isnan(candidates)
            if not np.isnan(candidates).all() and not matches.all():
                matches |= _match_column(column, mark, places, is_data, only_means=only_means)
        if (is_number & ~matches).any():
            return False
        has_number |= is_number
    return bool(has_number.all())


def _match_column(
    column: pd.Series, mark: str, places: NDArray[np.intp], is_data: Mask, *, only_means: bool
) -> Mask:
    """Says for each place whether its number sums up the data above, or that since the place before."""
    values, last_digits = numbers_as_written(column, mark)
    counted = is_data & ~np.isnan(values)
    # A spreadsheet adds up the exact values, and then writes each with as many decimals as it shows.
    roundings = np.where(last_digits < 1, last_digits, 0)
    terms = (np.where(counted, values, 0), np.where(counted, roundings**2, 0), counted, is_data)
    from_top = np.array([np.cumsum(term)[places] for term in terms], float)
    stated = values[places]
    tolerance = last_digits[places] / 2 + np.abs(stated) * 1e-9
    matches = np.zeros(len(places), bool)
    for sums, variances, counts, rows in (from_top, np.diff(from_top, prepend=0)):
        divisors = np.maximum(counts, 1)
        matches |= (counts > 1) & (np.abs(stated - sums / divisors) <= tolerance + variances**0.5 / divisors)
        if not only_means:
            matches |= (counts > 0) & (np.abs(stated - sums) <= tolerance + variances**0.5)
            # Under a column of text, a total counts the rows.
            matches |= (counts == 0) & (rows > 0) & (stated == rows)
    return matches
