"""The figures of merit, with 95% intervals from resampling whole clusters of test rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from modeling.arrays import Floats, Integers

CLASSES = (1, 2, 3, 4, 5)
_RESAMPLES = 400
_MOST_CLUSTERS = 2000

# Each figure for the rows as they are, and then for each resample.
Figures = Mapping[str, Floats]


def resampled(clusters: Integers, seed: int) -> Floats:
    """How often each row counts: once in the first column, and as drawn in the others."""
    random = np.random.default_rng(seed)
    codes = np.unique(clusters, return_inverse=True)[1]
    codes = random.permutation(codes.max() + 1)[codes] % _MOST_CLUSTERS  # joined at random, they spread alike
    count = codes.max() + 1
    draws = random.multinomial(count, np.full(count, 1 / count), _RESAMPLES).T
    return np.asarray(np.c_[np.ones(count), draws][codes])


def regression(true: Any, predicted: Floats, counts: Floats) -> Figures:
    errors, total = predicted - true, counts.sum(axis=0)
    x, y = true - true.mean(), predicted - predicted.mean()
    squared, absolute, *moments = (
        np.array([errors**2, abs(errors), x, y, x * x, y * y, x * y]) @ counts / total
    )
    mean_x, mean_y, xx, yy, xy = moments
    spread_x, spread_y = _positive(xx - mean_x**2), _positive(yy - mean_y**2)
    one, other = _centred_ranks(true, counts), _centred_ranks(predicted, counts)
    both, first, second = (
        np.einsum("ij,ij,ij->j", counts, a, b) for a, b in ((one, other), (one, one), (other, other))
    )
    return {
        "rmse": np.sqrt(squared),
        "mae": absolute,
        "r2": 1 - squared / spread_x,
        "plcc": (xy - mean_x * mean_y) / np.sqrt(spread_x * spread_y),
        "srcc": both / np.sqrt(_positive(first * second)),
    }


def confusions(true: Any, predicted: Floats, counts: Floats) -> Floats:
    """By true class, predicted class and resample."""
    size = len(CLASSES)
    return _summed((true - 1) * size + predicted.astype(int) - 1, counts, size * size).reshape(size, size, -1)


def classification(confusion: Floats) -> Figures:
    """Precision, recall and F1 are means over the classes that occur. One never predicted counts 0."""
    hits, actual, named = np.einsum("iij->ij", confusion), confusion.sum(axis=1), confusion.sum(axis=0)

    def mean(shares: Floats) -> Floats:
        return np.asarray(np.mean(shares, axis=0, where=actual > 0))

    return {
        "accuracy": hits.sum(axis=0) / actual.sum(axis=0),
        "macro_f1": mean(2 * hits / (actual + named).clip(1)),
        "precision": mean(hits / named.clip(1)),
        "recall": mean(hits / actual.clip(1)),
    }


def with_intervals(figures: Figures) -> dict[str, Any]:
    """None where a figure is not defined, as a correlation with a constant is not."""
    known = {name: values for name, values in figures.items() if np.isfinite(values[0])}
    bounds = {name: np.nanquantile(values[1:], [0.025, 0.975]).tolist() for name, values in known.items()}
    values = {name: float(known[name][0]) if name in known else None for name in figures}
    return values | {"intervals": {name: bounds.get(name) for name in figures}}


def _summed(codes: Integers, counts: Floats, size: int) -> Floats:
    members = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), shape=(size, len(codes)))
    return np.asarray(members @ counts)


def _centred_ranks(values: Floats, counts: Floats) -> Floats:
    distinct, codes = np.unique(values, return_inverse=True)
    tied = _summed(codes, counts, len(distinct))
    return np.asarray((tied.cumsum(axis=0) - tied / 2 - tied.sum(axis=0) / 2)[codes])


def _positive(values: Floats) -> Floats:
    return np.where(values > 1e-12, values, np.nan)
