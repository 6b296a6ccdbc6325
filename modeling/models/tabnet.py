"""TabNet from pytorch-tabnet, with the settings of the second paper's Table II."""

import contextlib
import io
import warnings
from typing import Any, Self

import numpy as np
from pytorch_tabnet.tab_model import TabNetRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import GroupShuffleSplit
from sklearn.utils.validation import check_is_fitted, validate_data

from modeling.arrays import Floats
from modeling.models.devices import choose_device

_BATCH, _VIRTUAL_BATCH, _PATIENCE = 256, 128, 30
_HELD_OUT = 0.15


class TabNet(RegressorMixin, BaseEstimator):
    """Stops early on a part of the training rows, which keeps each of `groups` whole.

    The library drops a batch that is not full, so a small table would teach it nothing; and if told not to,
    it fails on a batch of one row. Here only such a batch is dropped. The label is standardised inside.
    """

    def __init__(self, *, epochs: int = 120, device: str = "auto", random_state: int = 0) -> None:
        self.epochs = epochs
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, stop_on: tuple[Floats, Floats] | None = None) -> Self:
        """With `stop_on`, all rows are trained on, and those decide when to stop."""
        X, y = validate_data(self, X, y, y_numeric=True)
        self.mean_, self.scale_ = y.mean(), y.std() or 1
        if stop_on is None:
            splitter = GroupShuffleSplit(1, test_size=_HELD_OUT, random_state=self.random_state)
            train, held = next(splitter.split(X, groups=np.arange(len(y)) if groups is None else groups))
            X, y, stop_on = X[train], y[train], (X[held], y[held])
        # It prints and warns whenever it stops early.
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            self.network_ = TabNetRegressor(
                seed=self.random_state, device_name=choose_device(self.device), verbose=0
            )
            self.network_.fit(
                *self._standard(X, y),
                eval_set=[self._standard(*stop_on)],
                max_epochs=self.epochs,
                patience=_PATIENCE,
                batch_size=_BATCH,
                virtual_batch_size=_VIRTUAL_BATCH,
                drop_last=len(y) % _BATCH == 1,
                compute_importance=False,
            )
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        found = self.network_.predict(validate_data(self, X, reset=False, dtype=np.float32))
        return np.asarray(found[:, 0] * self.scale_ + self.mean_, float)

    def masks(self, X: Any) -> Floats:
        """Each row's share of attention for each feature, over all steps."""
        weights = self.network_.explain(validate_data(self, X, reset=False, dtype=np.float32))[0]
        return np.asarray(weights / weights.sum(axis=1, keepdims=True).clip(1e-12), float)

    def _standard(self, X: Floats, y: Floats) -> tuple[Any, Any]:
        return X.astype(np.float32), ((y[:, None] - self.mean_) / self.scale_).astype(np.float32)
