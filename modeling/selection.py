"""MRMR feature selection by the mutual-information quotient."""

from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from modeling.arrays import Floats, Integers

_SHUFFLES = 5
# Independent columns share no information, and a quotient over nothing would favour noise.
_LEAST_REDUNDANCY_NATS = 0.02


class MRMR(SelectorMixin, BaseEstimator):
    """Picks `k` columns, each time the one with the greatest I(x; y) / mean of I(x; s) over the picked s.

    Mutual information is counted over `bins` of equal frequency, less what it is for shuffled rows.
    Constant columns are never picked. `ranking_` lists the picks in order.
    """

    def __init__(self, k: int = 9, *, bins: int = 8, random_state: int | None = 0) -> None:
        self.k = k
        self.bins = bins
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y)
        random = check_random_state(self.random_state)
        shuffles = [random.permutation(len(y)) for _ in range(_SHUFFLES)]
        columns = np.column_stack([self._binned(column) for column in X.T])
        label = self._binned(y)
        self.relevance_ = self._information(columns, label, shuffles)
        # What chance alone gives in one case of some hundreds.
        chance = 3 * np.sqrt(2 * columns.max(axis=0) * label.max()) / (2 * len(y))
        redundancy, left = np.zeros(X.shape[1]), np.ptp(columns, axis=0) > 0
        self.ranking_: list[int] = []
        while left.any() and len(self.ranking_) < self.k:
            quotient = self.relevance_ / np.maximum(
                redundancy / max(len(self.ranking_), 1), _LEAST_REDUNDANCY_NATS
            )
            relevant = left & (self.relevance_ > chance)
            best = int(np.where(relevant if relevant.any() else left, quotient, -1).argmax())
            self.ranking_.append(best)
            left[best] = False
            redundancy += self._information(columns, columns[:, best], shuffles)
        return self

    def _binned(self, values: Any) -> Integers:
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) > self.bins:
            codes = np.unique((rankdata(codes) - 1) * self.bins // len(codes), return_inverse=True)[1]
        return codes.astype(np.int64)

    def _information(self, columns: Integers, other: Integers, shuffles: list[Integers]) -> Floats:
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
    """Of each column of codes with `other`, in nats."""
    shape = columns.shape[1], columns.max() + 1, other.max() + 1
    cells = (np.arange(shape[0]) * shape[1] + columns) * shape[2] + other[:, None]
    joint = np.bincount(cells.ravel(), minlength=int(np.prod(shape))).reshape(shape) / len(other)
    apart = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True)
    ratio = np.divide(joint, apart, out=np.ones_like(joint), where=joint > 0)
    return np.asarray((joint * np.log(ratio)).sum(axis=(1, 2)))
