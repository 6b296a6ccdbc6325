"""An outcome as a row of results.json."""

from typing import Any

import numpy as np
import pandas as pd

from modeling.benchmark import metrics
from modeling.benchmark.trial import TrialResult

Row = dict[str, Any]


def result_of(outcome: TrialResult, seed: int) -> Row:
    trial, fits = outcome.trial, outcome.fits
    row: Row = {
        "experiment": trial.experiment,
        "model": trial.model,
        "split": trial.split.name,
        "augmented": trial.copies is not None,
    }
    row |= figures_of(outcome, seed) | dict(trial.facts)
    available = [len(train) for train, _ in trial.split.folds]
    predicted = sum(len(fit.predicted) for fit in fits)
    row |= {
        "folds": len(fits),
        "tested_rows": len(outcome.rows),
        "trained_rows": round(np.mean([fit.trained_rows for fit in fits])),
        "subsampled": sum(fit.trained_rows for fit in fits) < sum(available),
        "timing": {
            "training_s": float(np.mean([fit.training_s for fit in fits])),
            "predictions_per_s": predicted / sum(fit.predicting_s for fit in fits),
        },
    }
    if trial.split.caveat:
        row["caveat"] = trial.split.caveat
    if any(fit.learned for fit in fits):
        row["learned"] = [fit.learned for fit in fits]
    measures = pd.DataFrame(fit.importance for fit in fits)
    if trial.explained and not measures.empty:
        row["importance"] = {
            kind: pd.DataFrame(list(folds.dropna())).mean().sort_values(ascending=False).to_dict()
            for kind, folds in measures.items()
        }
    return row


def figures_of(outcome: TrialResult, seed: int) -> Row:
    counts = metrics.resampled(outcome.clusters, seed)
    if outcome.trial.classifies:
        confusion = metrics.confusions(outcome.true, outcome.predicted, counts)
        figures = metrics.with_intervals(metrics.classification(confusion))
        return figures | {"confusion": confusion[:, :, 0].astype(int).tolist()}
    found = dict(metrics.regression(outcome.true, outcome.predicted, counts))
    if outcome.trial.model == "mean":  # it differs between folds, but that is no correlation
        found["plcc"] = found["srcc"] = np.array([np.nan])
    return metrics.with_intervals(found)


def rmse_gain(outcome: TrialResult, rival: TrialResult, seed: int) -> tuple[float, float, float]:
    """How much lower its RMSE is on the same test rows, and the interval of that."""
    counts = metrics.resampled(outcome.clusters, seed)
    own, other = (
        np.sqrt((o.predicted - o.true) ** 2 @ counts / counts.sum(axis=0)) for o in (outcome, rival)
    )
    low, high = np.quantile((other - own)[1:], [0.025, 0.975])
    return float(other[0] - own[0]), float(low), float(high)


def select(results: list[Row], **wanted: Any) -> list[Row]:
    return [row for row in results if all(row.get(key) == value for key, value in wanted.items())]
