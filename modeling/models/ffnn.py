"""The first paper's network: one hidden layer of ReLUs, He initialisation and an L2 penalty.

It minimises the mean loss + l2 / 2 * (sum of squared weights) by L-BFGS,
as do MATLAB's networks, which the paper used.
"""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from modeling.arrays import Floats

LAMBDAS = (0.001, 0.002, 0.003, 0.004, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05)


class _Network(BaseEstimator):
    def __init__(
        self, *, hidden: int = 10, l2: float = 0.001, max_iter: int = 300, random_state: int = 0
    ) -> None:
        self.hidden = hidden
        self.l2 = l2
        self.max_iter = max_iter
        self.random_state = random_state

    def _loss(self, outputs: Floats, wanted: Floats) -> tuple[float, Floats]:
        """Its sum, and its slope by each output. Samples are columns."""
        raise NotImplementedError

    def _train(self, X: Floats, wanted: Floats) -> None:
        random, self._shapes = np.random.default_rng(self.random_state), []
        start = []
        for inputs, outputs in ((X.shape[1], self.hidden), (self.hidden, len(wanted))):
            start += [random.normal(0, np.sqrt(2 / inputs), outputs * inputs), np.zeros(outputs)]
            self._shapes += [(outputs, inputs), (outputs, 1)]
        self.weights_, self.n_iter_ = np.concatenate(start), 0
        if self.max_iter:
            data, options = (np.ascontiguousarray(X.T), wanted), {"maxiter": self.max_iter}
            found = minimize(self._objective, self.weights_, data, "L-BFGS-B", jac=True, options=options)
            self.weights_, self.n_iter_ = found.x, found.nit

    def layers(self, weights: Floats) -> list[Floats]:
        """The hidden layer's weights and biases, then the output's."""
        parts, at = [], 0
        for rows, columns in self._shapes:
            parts.append(weights[at : (at := at + rows * columns)].reshape(rows, columns))
        return parts

    def _objective(self, weights: Floats, inputs: Floats, wanted: Floats) -> tuple[float, Floats]:
        first, first_bias, second, second_bias = self.layers(weights)
        hidden = np.maximum(first @ inputs + first_bias, 0)
        loss, slope = self._loss(second @ hidden + second_bias, wanted)
        slope /= inputs.shape[1]
        back = (second.T @ slope) * (hidden > 0)
        gradient = (
            back @ inputs.T + self.l2 * first,
            back.sum(1),
            slope @ hidden.T + self.l2 * second,
            slope.sum(1),
        )
        penalty = self.l2 / 2 * ((first**2).sum() + (second**2).sum())
        return loss / inputs.shape[1] + penalty, np.concatenate([part.ravel() for part in gradient])

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        first, first_bias, second, second_bias = self.layers(self.weights_)
        inputs = validate_data(self, X, reset=False).T
        return np.asarray(second @ np.maximum(first @ inputs + first_bias, 0) + second_bias)


class FFNNClassifier(ClassifierMixin, _Network):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._train(X, np.eye(len(self.classes_))[:, codes])
        return self

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(np.exp(_log_softmax(self._outputs(X))).T)

    def predict(self, X: Any) -> Any:
        best = self._outputs(X).argmax(axis=0)
        return self.classes_[best]

    def _loss(self, outputs: Floats, wanted: Floats) -> tuple[float, Floats]:
        logs = _log_softmax(outputs)
        return -(wanted * logs).sum(), np.exp(logs) - wanted


class FFNNRegressor(RegressorMixin, _Network):
    """The label is standardised inside, so that `l2` means the same on any scale."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        self.mean_, self.scale_ = y.mean(), y.std() or 1
        self._train(X, (y[None] - self.mean_) / self.scale_)
        return self

    def predict(self, X: Any) -> Floats:
        return np.asarray(self._outputs(X)[0] * self.scale_ + self.mean_)

    def _loss(self, outputs: Floats, wanted: Floats) -> tuple[float, Floats]:
        errors = outputs - wanted
        return (errors**2).sum() / 2, errors


def _log_softmax(outputs: Floats) -> Floats:
    shifted = outputs - outputs.max(axis=0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=0)))
