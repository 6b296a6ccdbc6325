"""Scores our models beside the published ones and the baselines: python -m benchmarks.model_targets FOLDER

FOLDER holds waterloo-sqoe3, aparat-20k and iqoe-raters. The metrics are those of a full `qoelab benchmark`,
of which only the trials in the table are run.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.testbed.run import QOELAB
from modeling.benchmark.document import MetricName
from modeling.benchmark.report.tables import format_metric
from modeling.benchmark.results import interval_of, measure_outcome
from modeling.benchmark.run import plan
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.workers import run_trials
from modeling.data.dataset import Dataset
from modeling.data.load import load


@dataclass(frozen=True)
class _Comparison:
    """Says what to run and print for one data set. `models` has the models of each experiment."""

    splits: list[str]
    metrics: list[MetricName]
    models: dict[str, list[str]]


_ON_FOUR_INPUTS = {"ours_four": ["blend"], "network": ["ffnn_regressor"]}
_COMPARISONS = {
    "waterloo-sqoe3": _Comparison(
        ["session", "content"],
        ["rmse", "srcc"],
        {"ours": ["blend", "p1203"], "regressors": ["gradient_boosting"]},
    ),
    "aparat-20k": _Comparison(["session"], ["rmse"], _ON_FOUR_INPUTS),
    "iqoe-raters": _Comparison(
        ["viewer"], ["rmse"], {"personal": ["viewer_prior", "viewer_line", "population"]}
    ),
    "sample": _Comparison(
        ["session"],
        ["accuracy"],
        _ON_FOUR_INPUTS | {"ours_network": ["blend"], "network": ["ffnn_classifier", "majority"]},
    ),
}


def load_sample() -> Dataset:
    """Returns the bundled sample as a data set, by way of a temporary store."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [QOELAB, "import", "--sample", "--db", f"{folder}/s.db"], check=True, capture_output=True
        )
        return load(Path(folder, "s.db"))


def main(folder: Path, names: list[str]) -> None:
    """Prints each model's metrics with their intervals, on the named data sets or else on all."""
    settings = BenchmarkSettings()
    for name in names or _COMPARISONS:
        comparison = _COMPARISONS[name]
        data = load_sample() if name == "sample" else load(folder / name)
        trials = [
            replace(trial, explained=False)
            for trial in plan(data, None, settings)
            if trial.split.name in comparison.splits
            and trial.model in comparison.models.get(trial.experiment, [])
        ]
        for outcome in run_trials(trials, settings, lambda share, remark: None):
            trial = outcome.trial
            judged = outcome
            if "accuracy" in comparison.metrics and not trial.classifies:
                judged = outcome.rounded(data.scale)
            scores = measure_outcome(judged, settings.seed)
            for metric in comparison.metrics:
                values = (scores[metric], *interval_of(scores, metric))
                text = "{} ({} to {})".format(*(format_metric(metric, value) for value in values))
                print(name, trial.split.name, trial.experiment, trial.model, metric, text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
