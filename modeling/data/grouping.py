"""Finds the rows that belong together, and so must not be on both sides of a split."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from modeling.arrays import Integers
from modeling.data import roles
from modeling.data.dataset import LEAST_DISTINCT
from storage.errors import InputError


def codes(values: pd.Series) -> Integers:
    """In the order of first appearance. Rows without a value share one code."""
    return pd.factorize(values, use_na_sentinel=False)[0].astype(np.int64)


def alike(table: pd.DataFrame) -> pd.Series:
    """Equal for rows whose numbers are all equal, as an augmented table's copies are.

    Null in a grid of a few conditions, where that shows nothing.
    """
    numbers = table.select_dtypes("number").round(9).assign(**{"a constant": 0})
    found = pd.Series(codes(pd.util.hash_pandas_object(numbers, index=False)), table.index)
    return found if found.nunique() >= LEAST_DISTINCT else found.mask(found >= 0)


def session_keys(table: pd.DataFrame, features: list[str], *, ours: bool) -> dict[str, pd.Series]:
    """Rows that share any of these are one session. Each is under the words that describe it."""
    viewers = roles.all_of(roles.VIEWERS, table)
    shown = table[features].select_dtypes("number")
    if (
        viewers and table[viewers[0]].duplicated().mean() > 0.5
    ):  # their age is no part of what they were shown
        shown = shown.loc[:, ~_constant_within(shown, table[viewers[0]])]
    keys = {"equal features": alike(shown)}
    for name in roles.all_of(roles.SESSIONS, table):
        counted_for_each = viewers and table[name].nunique() < LEAST_DISTINCT
        keys[name] = table.groupby([viewers[0], name]).ngroup() if counted_for_each else table[name]
    # Whatever its name, a column that repeats and fixes most of the features names what was shown.
    for name in () if ours or shown.columns.empty else table.columns.difference([*features, *viewers, *keys]):
        column = table[name]
        repeats = LEAST_DISTINCT <= column.nunique() <= column.count() / 2
        if repeats and _constant_within(shown, column).mean() >= 0.5:
            keys[name] = column
    return {name: key for name, key in keys.items() if key.dropna().duplicated().any()}


def linked(keys: list[pd.Series], count: int) -> Integers:
    """A code for each set of rows that the keys join, directly or through others."""
    rows = np.arange(count)
    firsts = [rows]
    for key in keys:
        code = codes(key)
        firsts.append(np.where(key.isna(), rows, np.unique(code, return_index=True)[1][code]))
    edges = np.tile(rows, len(firsts)), np.concatenate(firsts)
    links = coo_array((np.ones(len(edges[0])), edges), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def time_ranks(times: pd.Series) -> Integers:
    """Of numbers or ISO 8601 times. Other dates could have the day or the month first."""
    if not pd.api.types.is_numeric_dtype(times):
        times = pd.to_datetime(times.str.upper(), format="ISO8601", errors="coerce", utc=True)
    if times.isna().any():
        raise InputError(f"row {times.isna().idxmax()} of {times.name} is no time like 2026-12-31 18:00")
    return np.asarray(times.rank(method="dense"), np.int64)


def _constant_within(table: pd.DataFrame, key: pd.Series) -> pd.Series:
    return table.groupby(key).nunique().max() <= 1
