"""Adapts a population's predictions to one viewer, from a few of their ratings."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from modeling.arrays import Floats, Integers
from modeling.models.preparation import Prepare

METHODS = ("population", "viewer_line", "viewer_prior")
# No column read from a file has a space in its name.
VIEWER, RATING = "the viewer", "given rating"

_ROUNDS = 60
# Sensitivities in which viewers may differ, where the data has them.
_TRAITS = (
    "startup_log",
    "stall_number",
    "stall_log",
    "stall_recent",
    "wait_share",
    "vmaf_level",
    "vmaf_recent",
    "vmaf_least",
    "vmaf_drops",
    "p1203_video_level",
    "p1203_video_recent",
    "log_bitrate_level",
    "log_height_level",
)


class Personalised(RegressorMixin, BaseEstimator):
    """Takes a data frame whose RATING column holds the ratings that each VIEWER has given, and NaN elsewhere.

    The `method` is to ignore them, to fit a straight line through them, or ViewerPrior.
    """

    def __init__(self, *, method: str = "viewer_prior", effort: float = 1, random_state: int = 0) -> None:
        self.method = method
        self.effort = effort
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        table, viewers = X.drop(columns=[VIEWER, RATING]), X[VIEWER].to_numpy()
        rounds = round(150 * self.effort)
        boosting = HistGradientBoostingRegressor(
            learning_rate=6 / rounds,
            max_iter=rounds,
            max_leaf_nodes=6,
            min_samples_leaf=50,
            max_features=0.3,
            early_stopping=False,
            random_state=self.random_state,
        )
        model = make_pipeline(Prepare(), VotingRegressor([("trees", boosting), ("line", Ridge(100))]))
        if self.method == "viewer_prior":
            unseen = cross_val_predict(model, table, y, groups=viewers, cv=GroupKFold(3))
            self.prior_ = ViewerPrior().fit(table, unseen, y, viewers)
        self.population_, self.range_ = model.fit(table, y), (y.min(), y.max())
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        table, ratings = X.drop(columns=[VIEWER, RATING]), X[RATING].to_numpy()
        found = self.population_.predict(table)
        for rows in X.groupby(VIEWER).indices.values():
            known = np.asarray(rows)[~np.isnan(ratings[rows])]
            if self.method == "viewer_prior":
                found[rows] = self.prior_.predict(table.iloc[rows], found[rows], ratings[rows])
            elif self.method == "viewer_line" and len(known) > 1:
                found[rows] = Ridge(1e-6).fit(found[known, None], ratings[known]).predict(found[rows, None])
        return np.asarray(found.clip(*self.range_))


class ViewerPrior:
    """A viewer's rating is w . (1, p, p^2, p^3, traits) + noise, where p is the population's prediction.

    EM learns the mean and covariance of w over viewers, so 20 ratings move w only as real viewers differ.
    Fit it on predictions for rows that the population model did not train on.
    """

    def fit(self, X: pd.DataFrame, population: Floats, ratings: Floats, viewers: Integers) -> Self:
        self._prepare = Prepare().fit(self._table(X, population))
        self._range = ratings.min(), ratings.max()
        basis = self._basis(X, population)
        each = [(basis[rows], ratings[rows]) for rows in pd.Series(viewers).groupby(viewers).indices.values()]
        self.mean_ = np.linalg.lstsq(basis, ratings)[0]
        self.noise_ = float(np.var(ratings - basis @ self.mean_)) + 1e-9
        self.covariance_ = np.eye(basis.shape[1]) * self.noise_ / basis.shape[1]
        for _ in range(_ROUNDS):
            means, spreads = map(np.array, zip(*(self._posterior(*one) for one in each), strict=True))
            unexplained = [
                np.sum((y - b @ mean) ** 2) + np.sum(b @ spread * b)
                for (b, y), mean, spread in zip(each, means, spreads, strict=True)
            ]
            self.mean_, self.noise_ = means.mean(axis=0), sum(unexplained) / len(ratings) + 1e-9
            self.covariance_ = np.cov(means.T, bias=True) + spreads.mean(axis=0)
        return self

    def predict(self, X: pd.DataFrame, population: Floats, ratings: Floats) -> Floats:
        """For one viewer's rows. `ratings` is NaN where they gave none."""
        basis, known = self._basis(X, population), ~np.isnan(ratings)
        return np.asarray((basis @ self._posterior(basis[known], ratings[known])[0]).clip(*self._range))

    def _posterior(self, basis: Floats, ratings: Floats) -> tuple[Floats, Floats]:
        gain = np.eye(len(self.mean_)) + self.covariance_ @ basis.T @ basis / self.noise_
        spread = np.linalg.solve(gain, self.covariance_)
        return self.mean_ + spread @ basis.T @ (ratings - basis @ self.mean_) / self.noise_, spread

    def _table(self, X: pd.DataFrame, population: Floats) -> pd.DataFrame:
        return X.filter(_TRAITS).assign(population=population)

    def _basis(self, X: pd.DataFrame, population: Floats) -> Floats:
        standard = self._prepare.transform(self._table(X, population))
        level = standard[:, -1]
        return np.column_stack([np.ones(len(level)), standard, level**2 - 1, (level**3 - 3 * level) / 2])
