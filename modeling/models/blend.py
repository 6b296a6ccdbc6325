"""Our model: several kinds of learner, weighted by how they do on folds of the training rows."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from modeling.arrays import Floats
from modeling.models.gaussian import GaussianProcess
from modeling.models.preparation import Prepare

_BETTER = re.compile(
    r"p1203_(mos|coding|stalling)|(p1203_video|vmaf|ssimplus|ssim|psnr)_(level|recent|least|mean|min)"
)
_WORSE = re.compile(r"(stall|startup|wait|rebuffering)_.*")
# Inner folds are few and noisy, so the weights are drawn towards equal ones as if by this many rows.
_EQUAL_ROWS = 5.0
_MOST_INNER_ROWS = 20_000
_LEAST_WEIGHT = 0.02


class Blend(RegressorMixin, BaseEstimator):
    """Takes a data frame. `core` names the columns designed for the task, P.1203's scores among them.

    `groups` keeps the inner folds as strict as the outer ones. Predictions stay within the labels seen.
    """

    def __init__(
        self, *, core: Sequence[str] = (), inner_folds: int = 5, effort: float = 1, random_state: int = 0
    ) -> None:
        self.core = core
        self.inner_folds = inner_folds
        self.effort = effort
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Floats, groups: Any = None) -> Self:
        y = np.asarray(y, float)
        groups = np.arange(len(y)) if groups is None else np.asarray(groups)
        candidates = self.candidates(X)
        rows = np.sort(np.random.default_rng(self.random_state).permutation(len(y))[:_MOST_INNER_ROWS])
        count = min(self.inner_folds, len(np.unique(groups[rows])))
        folds = list(
            GroupKFold(count, shuffle=True, random_state=self.random_state).split(rows, groups=groups[rows])
        )
        guesses = [cross_val_predict(model, X.iloc[rows], y[rows], cv=folds) for model in candidates.values()]
        weights = _weights(np.column_stack(guesses).clip(y.min(), y.max()) - y[rows, None])
        self.weights_ = dict(zip(candidates, weights.tolist(), strict=True))
        self.members_ = {
            name: clone(candidates[name]).fit(X, y) for name in candidates if self.weights_[name]
        }
        self.range_ = y.min(), y.max()
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        parts = [
            self.weights_[name] * model.predict(X).clip(*self.range_) for name, model in self.members_.items()
        ]
        return np.asarray(np.sum(parts, axis=0))

    def candidates(self, X: pd.DataFrame) -> dict[str, Pipeline]:
        seed, large = self.random_state, len(X) > 3000
        names = Prepare().fit(X).get_feature_names_out()
        # By name, because an inner fold may lack a rare value of a text column.
        directions = {
            name: bool(_BETTER.fullmatch(name)) - bool(_WORSE.fullmatch(name))
            for name in X.select_dtypes("number").columns
        }
        rounds = round(300 * self.effort)
        process = GaussianProcess(
            most_rows=round(2500 * self.effort), max_iter=round(40 * self.effort), random_state=seed
        )
        learners = {
            "extra trees": ExtraTreesRegressor(
                round(150 * self.effort),
                min_samples_leaf=max(len(X) // 20_000, 5 if large else 1),
                max_features=max(0.33, min(4 / len(names), 1.0)),
                random_state=seed,
            ),
            "monotone boosting": HistGradientBoostingRegressor(
                learning_rate=min(12 / rounds, 0.3),
                max_iter=rounds,
                max_leaf_nodes=31 if large else 6,
                min_samples_leaf=20 if large else 8,
                max_features=max(0.2, min(3 / len(names), 1.0)),
                monotonic_cst=directions,
                early_stopping=False,
                random_state=seed,
            ),
            "Gaussian process": process,
        }
        prepare = Prepare(logarithms=True).set_output(transform="pandas")
        found = {name: make_pipeline(clone(prepare), learner) for name, learner in learners.items()}
        core = [name for name in X if name in self.core or not pd.api.types.is_numeric_dtype(X[name])]
        if set(self.core) & set(core):
            for name, learner in (
                ("ridge", RidgeCV(np.logspace(-1, 3, 9))),
                ("Gaussian process", clone(process)),
            ):
                only = FunctionTransformer(pd.DataFrame.filter, kw_args={"items": core})
                found[f"{name} on the core"] = make_pipeline(only, Prepare(), learner)
        return found


def _weights(errors: Floats) -> Floats:
    """Not negative and summing to 1, for the least squared error."""
    count = errors.shape[1]
    errors = errors / (np.sqrt((errors**2).mean(axis=0)).min() or 1)
    pull, whole = np.sqrt(_EQUAL_ROWS), 1000 * np.sqrt(len(errors))
    matrix = np.vstack([errors, pull * np.eye(count), np.full(count, whole)])
    weights = nnls(matrix, np.r_[np.zeros(len(errors)), np.full(count, pull / count), whole])[0]
    weights[weights < _LEAST_WEIGHT] = 0
    return np.asarray(weights / weights.sum())
