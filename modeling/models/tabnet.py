"""TabNet from pytorch-tabnet, with the settings in Table II of Ahmed et al. (2025, arXiv:2512.12736)."""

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

_BATCH = 256
_VIRTUAL_BATCH = 128
_PATIENCE_EPOCHS = 30
_VALIDATION_SHARE = 0.15


class TabNet(RegressorMixin, BaseEstimator):
    """Predicts a score with TabNet, and stops training early by the error on validation rows.

    By default the library drops a last batch that is not full, so it would learn nothing from a table smaller
    than one batch. With `drop_last=False` it fails on a batch of one row. So the last batch is dropped only
    if it has exactly one row. The label is standardised internally.
    """

    def __init__(self, *, epochs: int = 120, device: str = "auto", random_state: int = 0) -> None:
        self.epochs = epochs
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, stop_on: tuple[Floats, Floats] | None = None) -> Self:
        """Sets some rows aside for validation, keeping each of `groups` on one side, and trains on the rest.

        With `stop_on`, those features and labels are the validation rows, and all of X is trained on.
        """
        X, y = validate_data(self, X, y, y_numeric=True)
        self.mean_, self.scale_ = y.mean(), y.std() or 1
        if stop_on is None:
            splitter = GroupShuffleSplit(1, test_size=_VALIDATION_SHARE, random_state=self.random_state)
            if groups is None:
                groups = np.arange(len(y))
            train, validation = next(splitter.split(X, groups=groups))
            stop_on = X[validation], y[validation]
            X, y = X[train], y[train]
        # The library prints and warns whenever it stops early.
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            self.network_ = TabNetRegressor(
                seed=self.random_state, device_name=choose_device(self.device), verbose=0
            )
            self.network_.fit(
                *self._arrays(X, y),
                eval_set=[self._arrays(*stop_on)],
                max_epochs=self.epochs,
                patience=_PATIENCE_EPOCHS,
                batch_size=_BATCH,
                virtual_batch_size=_VIRTUAL_BATCH,
                drop_last=len(y) % _BATCH == 1,
                compute_importance=False,
            )
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        standardised = self.network_.predict(validate_data(self, X, reset=False, dtype=np.float32))
        return np.asarray(standardised[:, 0] * self.scale_ + self.mean_, float)

    def masks(self, X: Any) -> Floats:
        """Returns the share of each row's attention that each feature gets, over all of TabNet's steps."""
        weights = self.network_.explain(validate_data(self, X, reset=False, dtype=np.float32))[0]
        return np.asarray(weights / weights.sum(axis=1, keepdims=True).clip(1e-12), float)

    def _arrays(self, X: Floats, y: Floats) -> tuple[Any, Any]:
        """Returns the features, and the standardised labels as a column, as the library takes them."""
        return X.astype(np.float32), ((y[:, None] - self.mean_) / self.scale_).astype(np.float32)
