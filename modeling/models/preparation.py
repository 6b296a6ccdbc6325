"""The first step of every pipeline: a table of numbers, text and gaps becomes a standardised matrix."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from modeling.arrays import Floats

# Skewed more than this, a column of rates or delays matters by its ratios.
_SKEWED = 1.5


class Prepare(TransformerMixin, BaseEstimator):
    """Gaps get the median, and text a column for each value, or with `label_codes` its number in order.

    With `logarithms`, skewed columns that are never negative become log(x + c), c being a small value.
    """

    def __init__(self, *, label_codes: bool = False, logarithms: bool = False) -> None:
        self.label_codes = label_codes
        self.logarithms = logarithms

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        numbers = X.select_dtypes("number")
        self.medians_ = numbers.median().fillna(0)
        self.levels_ = {name: sorted(X[name].dropna().unique()) for name in X if name not in numbers}
        skewed = numbers.loc[:, (numbers.skew() > _SKEWED) & (numbers.min() >= 0) & self.logarithms]
        self.offsets_ = skewed.where(skewed > 0).quantile(0.1).reindex(numbers.columns).to_numpy(float)
        matrix = self._encoded(X)
        self.mean_, self.scale_ = matrix.mean(axis=0), np.where(np.ptp(matrix, axis=0), matrix.std(axis=0), 1)
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        return np.asarray((self._encoded(X) - self.mean_) / self.scale_)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        text = [
            name if self.label_codes else f"{name}={level}"
            for name, levels in self.levels_.items()
            for level in (levels[:1] if self.label_codes else levels)
        ]
        return np.array([*self.medians_.index, *text], dtype=object)

    def _encoded(self, X: pd.DataFrame) -> Floats:
        numbers = X[self.medians_.index].to_numpy(float)
        numbers = np.where(np.isnan(numbers), self.medians_.to_numpy(float), numbers)
        logged = ~np.isnan(self.offsets_)
        numbers[:, logged] = np.log(numbers[:, logged].clip(0) + self.offsets_[logged])
        parts = [numbers]
        for name, levels in self.levels_.items():
            code = pd.Index(levels).get_indexer(pd.Index(X[name]))[:, None]
            parts.append(code[:, : len(levels)] if self.label_codes else code == np.arange(len(levels)))
        return np.hstack(parts)
