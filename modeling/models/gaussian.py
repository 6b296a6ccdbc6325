"""A Gaussian process with a length scale for each feature, which a prior keeps from overfitting."""

from typing import Any, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils.validation import check_is_fitted, validate_data

from modeling.arrays import Floats

_TUNING_ROWS = 600
_PRIOR_DEVIATION = 1.0
_JITTER = 1e-6
# A row beyond any that was seen must not carry the linear term away with it.
_REACH = 6.0


class GaussianProcess(RegressorMixin, BaseEstimator):
    """k(x, z) = a Matern32(|x - z| / l) + b x.z / d + noise, on standardised features.

    The logarithms of l, a, b and the noise are those of the greatest posterior under normal priors.
    scikit-learn's has no prior, and needs memory for rows * rows * features to find them.
    """

    def __init__(self, *, most_rows: int = 2500, max_iter: int = 40, random_state: int = 0) -> None:
        self.most_rows = most_rows
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        self.mean_, self.scale_ = y.mean(), y.std() or 1
        rows = np.random.default_rng(self.random_state).permutation(len(y))[: self.most_rows]
        self.rows_, wanted = X[rows].clip(-_REACH, _REACH), (y[rows] - self.mean_) / self.scale_
        prior = np.log([*[2 * np.sqrt(X.shape[1])] * X.shape[1], 0.5, 0.5, 0.1])
        data = self.rows_[:_TUNING_ROWS], wanted[:_TUNING_ROWS], prior
        found = minimize(
            objective, prior, data, "L-BFGS-B", jac=True, options={"maxiter": self.max_iter, "ftol": 1e-5}
        )
        self.logs_, self.n_iter_ = found.x, found.nit
        curved, straight, _ = _kernels(self.rows_, self.rows_, self.logs_)
        noise = (np.exp(self.logs_[-1]) + _JITTER) * np.eye(len(wanted))
        self.weights_ = cho_solve(cho_factor(curved + straight + noise), wanted)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=float).clip(-_REACH, _REACH)
        parts = (_kernels(X[at : at + 1000], self.rows_, self.logs_) for at in range(0, len(X), 1000))
        found = np.concatenate([(curved + straight) @ self.weights_ for curved, straight, _ in parts])
        return np.asarray(found * self.scale_ + self.mean_)


def _kernels(one: Floats, other: Floats, logs: Floats) -> tuple[Floats, Floats, Floats]:
    """The Matern term, the linear one, and the first's decay a exp(-sqrt(3) r)."""
    lengths, (curved, straight, _) = np.exp(logs[:-3]), np.exp(logs[-3:])
    reach = np.sqrt(3) * euclidean_distances(one / lengths, other / lengths)
    decay = curved * np.exp(-reach)
    return (1 + reach) * decay, straight / one.shape[1] * one @ other.T, decay


def objective(logs: Floats, X: Floats, y: Floats, prior: Floats) -> tuple[float, Floats]:
    """The negative log posterior, and its gradient."""
    curved, straight, decay = _kernels(X, X, logs)
    noise, identity = np.exp(logs[-1]), np.eye(len(y))
    factor = cho_factor(curved + straight + (noise + _JITTER) * identity)
    weights = cho_solve(factor, y)
    slope = (cho_solve(factor, identity) - np.outer(weights, weights)) / 2
    scaled, pull = X / np.exp(logs[:-3]), 3 * slope * decay
    by_length = 2 * (pull.sum(axis=1) @ scaled**2 - (scaled * (pull @ scaled)).sum(axis=0))
    gradient = np.r_[by_length, (slope * curved).sum(), (slope * straight).sum(), np.trace(slope) * noise]
    away = (logs - prior) / _PRIOR_DEVIATION
    value = y @ weights / 2 + np.log(np.diag(factor[0])).sum() + away @ away / 2
    return value, gradient + away / _PRIOR_DEVIATION
