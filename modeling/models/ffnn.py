"""The feed-forward neural network (FFNN) of Rashid and Diyanat (2025), on scikit-learn's perceptrons.

It has one hidden layer of ReLUs and uses He initialisation. Like MATLAB's networks, which the paper
used, it minimises by L-BFGS

    mean(loss) + λ / 2 * Σ w²

where w are the weights but not the biases, and the loss is the cross-entropy or half the squared error.
"""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from modeling.arrays import Floats

# The values of λ that the paper tries.
LAMBDAS = (0.001, 0.002, 0.003, 0.004, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05)
MAX_ITERATIONS = 200
# L-BFGS stops early once no component of the gradient is greater than this.
_GRADIENT_TOLERANCE = 1e-3


class _FFNN(BaseEstimator):
    """Holds the parameters and the training that the classifier and the regressor share.

    Args:
        hidden: The number of hidden units. The paper does not give it.
        l2: λ, the strength of the penalty on the weights.
        max_iter: The greatest number of L-BFGS steps. With 0 the network keeps its initial weights.
        random_state: The seed of the initial weights.

    Attributes:
        network_: The fitted scikit-learn perceptron.
    """

    def __init__(
        self, *, hidden: int = 10, l2: float = 0.001, max_iter: int = MAX_ITERATIONS, random_state: int = 0
    ) -> None:
        self.hidden = hidden
        self.l2 = l2
        self.max_iter = max_iter
        self.random_state = random_state

    def _train(self, network: MLPClassifier | MLPRegressor, X: Floats, targets: Any) -> None:
        network.set_params(
            hidden_layer_sizes=(self.hidden,),
            solver="lbfgs",
            tol=_GRADIENT_TOLERANCE,
            # scikit-learn divides its penalty by the number of rows, and the paper does not.
            alpha=self.l2 * len(X),
            warm_start=True,
            random_state=self.random_state,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            # scikit-learn offers only Glorot initialisation. So a fit of one step creates the layers,
            # their weights are overwritten by He initialisation, and the real fit warm-starts from there.
            network.set_params(max_iter=1).fit(X, targets)
            _set_he_weights(network, self.random_state)
            self.n_iter_ = 0
            if self.max_iter:
                self.n_iter_ = network.set_params(max_iter=self.max_iter).fit(X, targets).n_iter_
        self.network_ = network

    def _validated(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=float)


class FFNNClassifier(ClassifierMixin, _FFNN):
    """Predicts a class with the paper's network.

    Its output is a softmax, or a single logistic unit where there are only two classes.
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        self._train(MLPClassifier(), X, y)
        return self

    def predict_proba(self, X: Any) -> Floats:
        X = self._validated(X)
        return np.asarray(self.network_.predict_proba(X))

    def predict(self, X: Any) -> Any:
        X = self._validated(X)
        return self.network_.predict(X)


class FFNNRegressor(RegressorMixin, _FFNN):
    """Predicts a score with the paper's network.

    The label is standardised internally, so that `l2` means the same on any scale.
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        self.mean_, self.scale_ = y.mean(), y.std() or 1
        self._train(MLPRegressor(), X, (y - self.mean_) / self.scale_)
        return self

    def predict(self, X: Any) -> Floats:
        X = self._validated(X)
        return np.asarray(self.network_.predict(X) * self.scale_ + self.mean_)


def _set_he_weights(network: MLPClassifier | MLPRegressor, seed: int) -> None:
    """Draws each layer's weights from N(0, 2 / its inputs), and sets its biases to 0 (He et al., 2015)."""
    random = np.random.default_rng(seed)
    for weights, biases in zip(network.coefs_, network.intercepts_, strict=True):
        inputs, outputs = weights.shape
        weights[:] = random.normal(0, np.sqrt(2 / inputs), (outputs, inputs)).T
        biases[:] = 0
