"""AttentionMLP from Ahmed et al. (2025, arXiv:2512.12736), with the settings of their Table I."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import nn

from modeling.arrays import Floats
from modeling.models.devices import choose_device

_HIDDEN = (256, 128, 64)
_ATTENTION_HIDDEN = 128
_DROPOUT = 0.2
_BATCH = 256
_LEARNING_RATE = 0.001


class _Layers(nn.Module):
    """Computes f(x * sigmoid(W2 relu(W1 x))): a learned gate on each feature, then a perceptron f."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.attention = nn.Sequential(
            nn.Linear(inputs, _ATTENTION_HIDDEN),
            nn.ReLU(),
            nn.Linear(_ATTENTION_HIDDEN, inputs),
            nn.Sigmoid(),
        )
        hidden_layers: list[nn.Module] = []
        for in_size, out_size in pairwise((inputs, *_HIDDEN)):
            hidden_layers += [nn.Linear(in_size, out_size), nn.ReLU(), nn.Dropout(_DROPOUT)]
        self.body = nn.Sequential(*hidden_layers, nn.Linear(_HIDDEN[-1], 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.body(x * self.attention(x))
        return scores.squeeze(1)


class AttentionMLP(RegressorMixin, BaseEstimator):
    """Predicts a score with a multi-layer perceptron that first weighs each row's features.

    The label is standardised internally. The output starts near 0, and on a small table 40 epochs would
    otherwise be too few to raise it even to the labels' mean, such as 60 on a scale to 100.
    """

    def __init__(self, *, epochs: int = 40, device: str = "auto", random_state: int = 0) -> None:
        self.epochs = epochs
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True)
        self.mean_, self.scale_ = y.mean(), y.std() or 1
        self.device_ = choose_device(self.device)
        torch.manual_seed(self.random_state)
        self.layers_ = _Layers(X.shape[1]).to(self.device_)
        inputs, targets = self._tensor(X), self._tensor((y - self.mean_) / self.scale_)
        optimiser = torch.optim.Adam(self.layers_.parameters(), _LEARNING_RATE, fused=True)
        for _ in range(self.epochs):
            for rows in torch.randperm(len(inputs)).to(self.device_).split(_BATCH):
                optimiser.zero_grad()
                torch.autograd.backward(nn.functional.mse_loss(self.layers_(inputs[rows]), targets[rows]))
                optimiser.step()
        self.layers_.eval()
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(self._run(self.layers_, X) * self.scale_ + self.mean_)

    def masks(self, X: Any) -> Floats:
        """Returns the weight that each row gives each feature, from 0 to 1."""
        return self._run(self.layers_.attention, X)

    def _run(self, layers: nn.Module, X: Any) -> Floats:
        with torch.no_grad():
            return np.asarray(layers(self._tensor(validate_data(self, X, reset=False))).cpu().numpy(), float)

    def _tensor(self, values: Floats) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device_)
