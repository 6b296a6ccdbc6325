"""Folds of whole groups, and the intervals that their errors give."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import isotonic_regression

from modeling.arrays import Floats, Integers
from scoring.learned.bands import Bands

FOLDS = 5
_KNOTS = 25
_LEAST_NEIGHBOURS = 80


def folds(groups: Integers, seed: int, count: int = FOLDS) -> Iterator[tuple[Integers, Integers]]:
    """The rows to learn from and those held out. A group is never in both."""
    distinct, group = np.unique(groups, return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(distinct))[group] % count
    for number in range(min(count, len(distinct))):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def neighbourhoods(predicted: Floats, at: Floats) -> Iterator[Integers]:
    """For each of `at`, the rows that lie around it in rank."""
    order = np.argsort(predicted, kind="stable")
    size = min(max(_LEAST_NEIGHBOURS, len(order) // 10), len(order))
    middles = sum(np.searchsorted(predicted[order], at, side) for side in ("left", "right")) // 2
    for first in np.clip(middles - size // 2, 0, len(order) - size):
        yield order[first : first + size]


def knots(predicted: Floats, least: float, greatest: float) -> Floats:
    inner = np.quantile(predicted, np.linspace(0, 1, _KNOTS)), np.linspace(least, greatest, _KNOTS // 2)
    return np.unique(np.concatenate(inner).clip(least, greatest))


def rising(values: Floats) -> tuple[float, ...]:
    return tuple(np.maximum.accumulate(isotonic_regression(values).x).tolist())


def fit_bands(predicted: Floats, actual: Floats, tail: float = 0.05) -> Bands:
    """From predictions for rows that were held out: the quantiles of the errors of similar predictions.

    The k-th of n errors is taken at k = tail * (n + 1), as in conformal prediction.
    """
    least, greatest = actual.min(), actual.max()
    predicted = predicted.clip(least, greatest)
    at, errors = knots(predicted, least, greatest), actual - predicted
    ends = [
        np.quantile(errors[rows], [tail, 1 - tail], method="weibull")
        for rows in neighbourhoods(predicted, at)
    ]
    low, high = (at + np.transpose(ends)).clip(least, greatest)
    return Bands(at=tuple(at.tolist()), low=rising(low), high=rising(high))


def judge(actual: Floats, predicted: Floats, low: Floats, high: Floats) -> dict[str, float]:
    """`rmse_of_the_mean` is what no model gives."""
    figures = {
        "rmse": np.sqrt(np.mean((predicted - actual) ** 2)),
        "mae": np.mean(np.abs(predicted - actual)),
        "rmse_of_the_mean": actual.std(),
        "coverage_pct": 100 * np.mean((low <= actual) & (actual <= high)),
        "interval_width": np.mean(high - low),
    }
    return {name: round(float(value), 4) for name, value in figures.items()}
