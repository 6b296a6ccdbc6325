"""Selects features by minimum redundancy and maximum relevance (MRMR), as Rashid and Diyanat (2025) do."""

from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from modeling.arrays import Floats, Integers

_SHUFFLES = 5
# The floor of the quotient's divisor. A column of noise has almost no redundancy, and dividing by that would
# rank it first.
_MIN_REDUNDANCY_NATS = 0.02


class MRMR(SelectorMixin, BaseEstimator):
    """Picks `k` columns one by one, each time the one with the greatest relevance over redundancy:

        I(x; y) / mean of I(x; s) over the columns s that are already picked

    I is the mutual information, x a column and y the label. I is counted over `bins` of equal frequency,
    less its value for shuffled rows, which is its bias. A column whose relevance could be chance is picked
    only when no other is left, and a constant one never.

    Attributes:
        ranking_: The indices of the picked columns, in the order of picking.
        relevance_: I(x; y) of each column, in nats.
    """

    def __init__(self, k: int = 9, *, bins: int = 8, random_state: int | None = 0) -> None:
        self.k = k
        self.bins = bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Picks the columns. With fewer than `k` that are not constant, it picks all of those."""
        X, y = validate_data(self, X, y)
        random = check_random_state(self.random_state)
        shuffles = [random.permutation(len(y)) for _ in range(_SHUFFLES)]
        columns = np.column_stack([self._binned(column) for column in X.T])
        label = self._binned(y)
        self.relevance_ = self._information(columns, label, shuffles)
        # For independent x and y, 2 n I is chi-squared with (x's bins - 1)(y's bins - 1) degrees of freedom.
        # A column is relevant if it exceeds three standard deviations of that distribution, which happens by
        # chance once in some hundreds of cases.
        degrees_of_freedom = columns.max(axis=0) * label.max()
        is_relevant = self.relevance_ > 3 * np.sqrt(2 * degrees_of_freedom) / (2 * len(y))

        is_available = np.ptp(columns, axis=0) > 0
        summed_redundancy = np.zeros(X.shape[1])
        self.ranking_: list[int] = []
        while is_available.any() and len(self.ranking_) < self.k:
            mean_redundancy = summed_redundancy / max(len(self.ranking_), 1)
            quotient = self.relevance_ / np.maximum(mean_redundancy, _MIN_REDUNDANCY_NATS)
            is_candidate = is_available & is_relevant
            if not is_candidate.any():
                is_candidate = is_available
            best = int(np.where(is_candidate, quotient, -1).argmax())
            self.ranking_.append(best)
            is_available[best] = False
            summed_redundancy += self._information(columns, columns[:, best], shuffles)
        return self

    def _binned(self, values: Any) -> Integers:
        """Returns each value's bin, counted from 0. With few distinct values, each is a bin of its own."""
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) > self.bins:
            codes = np.unique((rankdata(codes) - 1) * self.bins // len(codes), return_inverse=True)[1]
        return codes.astype(np.int64)

    def _information(self, columns: Integers, other: Integers, shuffles: list[Integers]) -> Floats:
        """Returns the mutual information of each column with `other`, less its bias."""
        bias = np.mean([mutual_information(columns, other[order]) for order in shuffles], axis=0)
        return np.asarray(np.maximum(mutual_information(columns, other) - bias, 0))

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def mutual_information(columns: Integers, other: Integers) -> Floats:
    """Returns the mutual information of each column with `other`, in nats. All hold bins counted from 0.

    I(x; y) = Σ p(x, y) ln(p(x, y) / (p(x) p(y)))
    """
    column_count, x_bins, y_bins = columns.shape[1], columns.max() + 1, other.max() + 1
    # One count over flat indices makes the joint histograms of all columns.
    cells = (np.arange(column_count) * x_bins + columns) * y_bins + other[:, None]
    counts = np.bincount(cells.ravel(), minlength=column_count * x_bins * y_bins)
    joint = counts.reshape(column_count, x_bins, y_bins) / len(other)
    if_independent = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True)
    ratio = np.divide(joint, if_independent, out=np.ones_like(joint), where=joint > 0)
    return np.asarray((joint * np.log(ratio)).sum(axis=(1, 2)))
