"""Finds the rows that belong together, and so must not be on both sides of a split."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from modeling.arrays import Floats, Integers
from modeling.data.dataset import LEAST_SESSIONS
from storage.errors import RequestError


def codes(values: pd.Series) -> Integers:
    """In the order of first appearance. Rows without a value share one code."""
    if not pd.api.types.is_numeric_dtype(values):
        values = values.astype("str").str.casefold()
    return pd.factorize(values, use_na_sentinel=False)[0].astype(np.int64)


def session_groups(features: pd.DataFrame, mos: Floats, keys: list[pd.Series]) -> Integers:
    """Rows are one session where they share a key or all their numbers, as an augmented table's copies do.

    Where the numbers take few values, as in a grid of conditions, the label must be equal too.
    """
    numbers = features.select_dtypes("number")
    alike = codes(pd.util.hash_pandas_object(numbers, index=False)) if numbers.shape[1] else np.zeros(1, int)
    if alike.max() + 1 < LEAST_SESSIONS:
        alike = codes(pd.util.hash_pandas_object(features.assign(label=mos), index=False))
    rows = np.arange(len(mos))
    firsts = [np.unique(alike, return_index=True)[1][alike]]
    for key in keys:
        code = codes(key)
        firsts.append(np.where(key.isna(), rows, np.unique(code, return_index=True)[1][code]))
    edges = np.tile(rows, len(firsts)), np.concatenate(firsts)
    links = coo_array((np.ones(len(edges[0])), edges), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def time_ranks(times: pd.Series) -> Integers:
    """Of numbers or ISO 8601 times. Other dates could have the day or the month first."""
    if not pd.api.types.is_numeric_dtype(times):
        times = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
    if times.isna().any():
        raise RequestError(f"row {times.isna().idxmax()} of {times.name} is no time like 2026-12-31 18:00")
    return np.asarray(times.rank(method="dense"), np.int64)
