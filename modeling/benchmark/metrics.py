"""Computes the metrics of predictions, with 95% intervals from a bootstrap over clusters of test rows.

A resample is a column of `counts`, which says how often each row was drawn. So one matrix product measures
all resamples at once. Column 0 holds every row once, and so gives the metric itself.
"""

from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array

from modeling.arrays import Floats, Integers
from modeling.benchmark.document import MetricName, PredictionMetrics

CLASSES = (1, 2, 3, 4, 5)
_RESAMPLES = 400
_MAX_CLUSTERS = 2000

# Each metric's value in each column of the counts.
Resampled = dict[MetricName, Floats]


def bootstrap_counts(clusters: Integers, seed: int) -> Floats:
    """Returns the counts of resamples that draw whole clusters with replacement."""
    random = np.random.default_rng(seed)
    _, codes = np.unique(clusters, return_inverse=True)
    # Very many clusters are joined at random into fewer, which leaves the spread of a metric as it is.
    codes = random.permutation(codes.max() + 1)[codes] % _MAX_CLUSTERS
    cluster_count = codes.max() + 1
    draws = random.multinomial(cluster_count, np.full(cluster_count, 1 / cluster_count), _RESAMPLES).T
    return np.asarray(np.c_[np.ones(cluster_count), draws][codes])


def regression(true: Any, predicted: Floats, counts: Floats) -> Resampled:
    """Returns RMSE, MAE, R², and Pearson's (PLCC) and Spearman's (SRCC) correlation.

    A metric that is undefined is NaN.
    """
    errors = predicted - true
    x, y = true - true.mean(), predicted - predicted.mean()
    terms = np.array([errors**2, abs(errors), x, y, x * x, y * y, x * y])
    mse, mae, mean_x, mean_y, mean_xx, mean_yy, mean_xy = terms @ counts / counts.sum(axis=0)
    variance_x, variance_y = _nan_if_zero(mean_xx - mean_x**2), _nan_if_zero(mean_yy - mean_y**2)
    return {
        "rmse": np.sqrt(mse),
        "mae": mae,
        "r2": 1 - mse / variance_x,
        "plcc": (mean_xy - mean_x * mean_y) / np.sqrt(variance_x * variance_y),
        "srcc": _rank_correlation(true, predicted, counts),
    }


def confusions(true: Any, predicted: Floats, counts: Floats) -> Floats:
    """Returns the number of rows by true class, predicted class and resample."""
    size = len(CLASSES)
    cells = (true - 1) * size + predicted.astype(int) - 1
    return _sum_by_code(cells, counts, size * size).reshape(size, size, -1)


def classification(confusion: Floats) -> Resampled:
    """Returns the accuracy, and the means of F1, precision and recall over the classes that occur.

    A class that is never predicted has the precision 0.
    """
    hits = np.einsum("iij->ij", confusion)  # the diagonal of each resample
    actual, predicted = confusion.sum(axis=1), confusion.sum(axis=0)

    def mean_over_classes(shares: Floats) -> Floats:
        return np.asarray(np.mean(shares, axis=0, where=actual > 0))

    return {
        "accuracy": hits.sum(axis=0) / actual.sum(axis=0),
        "macro_f1": mean_over_classes(2 * hits / (actual + predicted).clip(1)),
        "precision": mean_over_classes(hits / predicted.clip(1)),
        "recall": mean_over_classes(hits / actual.clip(1)),
    }


def with_intervals(resampled: Resampled) -> PredictionMetrics:
    """Returns each metric and its interval.

    Both are None where the metric is undefined, as a correlation with a constant is.
    """
    metrics: dict[MetricName, float | None] = dict.fromkeys(resampled)
    intervals: dict[MetricName, list[float] | None] = dict.fromkeys(resampled)
    for name, values in resampled.items():
        if np.isfinite(values[0]):
            metrics[name] = float(values[0])
            intervals[name] = np.nanquantile(values[1:], [0.025, 0.975]).tolist()
    return cast(PredictionMetrics, {**metrics, "intervals": intervals})


def _rank_correlation(true: Any, predicted: Floats, counts: Floats) -> Floats:
    x, y = _centred_ranks(true, counts), _centred_ranks(predicted, counts)

    def sum_of_products(first: Floats, second: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij,ij->j", counts, first, second))

    return sum_of_products(x, y) / np.sqrt(_nan_if_zero(sum_of_products(x, x) * sum_of_products(y, y)))


def _sum_by_code(codes: Integers, counts: Floats, size: int) -> Floats:
    """Returns, for each code below `size`, how many rows of each resample have it."""
    members = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), shape=(size, len(codes)))
    return np.asarray(members @ counts)


def _centred_ranks(values: Floats, counts: Floats) -> Floats:
    """Returns each row's rank in each resample, less the mean rank. Ties share the mean of their ranks."""
    distinct, codes = np.unique(values, return_inverse=True)
    tied = _sum_by_code(codes, counts, len(distinct))
    return np.asarray((tied.cumsum(axis=0) - tied / 2 - tied.sum(axis=0) / 2)[codes])


def _nan_if_zero(values: Floats) -> Floats:
    return np.where(values > 1e-12, values, np.nan)
