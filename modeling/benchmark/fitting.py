"""Fits one fold. This is what a worker runs."""

import threading
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from modeling.arrays import Floats, Integers
from modeling.benchmark.trial import Fit
from modeling.models.catalogue import ModelSpec

_EXPLAINED_ROWS = 200
# PyTorch's seed is the process's, so two folds in one process would draw each other's numbers.
_ALONE = threading.Lock()
_THREAD_POOLS = ThreadpoolController()


@dataclass(frozen=True, eq=False)
class FoldJob:
    """`test_labels` are there only to explain a fitted model, or for a protocol that `stops_on_test`."""

    entry: ModelSpec
    steps: Sequence[Any]
    train: pd.DataFrame
    labels: Floats | Integers
    groups: Integers
    test: pd.DataFrame
    test_labels: Floats | Integers
    explained: bool
    stops_on_test: bool


def fit_fold(job: FoldJob) -> Fit:
    """On one thread, so that the numbers do not depend on how many cores there are."""
    with _ALONE, _THREAD_POOLS.limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the number of epochs is part of the protocol
        torch.set_num_threads(1)
        return _fit(job)


def _fit(job: FoldJob) -> Fit:
    classifies = job.labels.dtype.kind == "i"
    teaches = np.ptp(job.labels) > 0 and any(job.train[name].nunique() > 1 for name in job.train)
    steps = [clone(step) for step in job.steps if teaches]
    model = clone(job.entry.estimator) if teaches else DummyClassifier() if classifies else DummyRegressor()

    def prepared(table: Any) -> Any:
        for step in steps:
            table = step.transform(table)
        return table

    started, train, names = time.perf_counter(), job.train, job.train.columns.to_numpy()
    learned: dict[str, Any] = {}
    for step in steps:
        train = step.fit_transform(train, job.labels)
        if hasattr(step, "ranking_"):
            learned["selected"] = names[step.ranking_].tolist()
        names = step.get_feature_names_out(names)
    extra: dict[str, Any] = {"groups": job.groups} if job.entry.grouped and teaches else {}
    if job.stops_on_test and teaches:
        extra["stop_on"] = prepared(job.test), job.test_labels
    model.fit(train, job.labels, **extra)
    fitted = time.perf_counter()
    predicted = np.asarray(model.predict(prepared(job.test)), float)
    ended = time.perf_counter()

    learned |= getattr(model, "best_params_", {})
    if hasattr(model, "members_"):
        learned["weights"] = model.weights_
    importance = {}
    if job.explained:
        rows = np.random.default_rng(0).permutation(len(job.test))[:_EXPLAINED_ROWS]
        test, labels = job.test.iloc[rows], job.test_labels[rows]
        importance["permutation"] = _permuted(lambda table: model.predict(prepared(table)), test, labels)
        if hasattr(model, "masks"):
            importance["mask"] = dict(
                zip(names, model.masks(prepared(test)).mean(axis=0).tolist(), strict=True)
            )
    return Fit(predicted, len(job.labels), fitted - started, ended - fitted, learned, importance)


def _permuted(predict: Callable[[pd.DataFrame], Any], test: pd.DataFrame, labels: Any) -> dict[str, float]:
    """How far the RMSE rises when a column is shuffled. For speed, one call predicts all the shuffles."""
    rows, count = len(test), test.shape[1]
    shuffled = np.random.default_rng(0).permutation(rows)
    columns = {}
    for number, name in enumerate(test, start=1):
        order = np.tile(np.arange(rows), (count + 1, 1))
        order[number] = shuffled
        columns[name] = test[name].array.take(order.ravel())
    errors = np.reshape(predict(pd.DataFrame(columns)), (count + 1, rows)) - labels
    rmse = np.sqrt((errors**2).mean(axis=1))
    return dict(zip(test.columns, (rmse[1:] - rmse[0]).tolist(), strict=True))
