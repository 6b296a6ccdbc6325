"""One model on one split, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from modeling.arrays import Floats, Integers
from modeling.benchmark.splits import Split
from modeling.data.dataset import Scale
from modeling.models.catalogue import ModelSpec
from modeling.models.preparation import Prepare


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    """`steps` are fitted on each fold's training rows, before the model.

    Copies of a session share a row of `table`: `copies` gives each label's `row`, and any further inputs.
    Only the `scored` rows count. `facts` go into the result as they are.
    """

    experiment: str
    model: str
    entry: ModelSpec
    table: pd.DataFrame
    labels: Floats | Integers
    split: Split
    steps: Sequence[Any] = (Prepare(),)
    copies: pd.DataFrame | None = None
    scored: Any = None
    explained: bool = False
    stops_on_test: bool = False
    facts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def classifies(self) -> bool:
        return self.labels.dtype.kind == "i"

    def inputs(self, rows: Integers) -> pd.DataFrame:
        if self.copies is None:
            return self.table.iloc[rows]
        copies = self.copies.iloc[rows].reset_index(drop=True)
        return pd.concat([self.table.iloc[copies.pop("row")].reset_index(drop=True), copies], axis=1)


@dataclass(frozen=True, eq=False)
class Fit:
    """Of one fold. `learned` holds what the model chose, and `importance` its figures by kind and feature."""

    predicted: Floats
    trained_rows: int
    training_s: float
    predicting_s: float
    learned: dict[str, Any]
    importance: dict[str, dict[str, float]]


@dataclass(frozen=True, eq=False)
class TrialResult:
    """The test rows of all folds, pooled."""

    trial: Trial
    fits: list[Fit]
    rows: Integers
    predicted: Floats

    @property
    def true(self) -> Floats | Integers:
        return self.trial.labels[self.rows]

    @property
    def clusters(self) -> Integers:
        return self.trial.split.clusters[self.rows]

    def rounded(self, scale: Scale) -> "TrialResult":
        """A regressor, judged as a classifier."""
        labels = scale.classes(self.trial.labels.astype(float))
        trial = replace(self.trial, model=f"{self.trial.model}_rounded", labels=labels, explained=False)
        return replace(self, trial=trial, predicted=scale.classes(self.predicted).astype(float))


def pooled(trial: Trial, fits: list[Fit]) -> TrialResult:
    rows = np.concatenate([test for _, test in trial.split.folds])
    counted = slice(None) if trial.scored is None else trial.scored[rows]
    return TrialResult(trial, fits, rows[counted], np.concatenate([fit.predicted for fit in fits])[counted])
