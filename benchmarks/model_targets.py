"""Our models against their targets: python -m benchmarks.model_targets FOLDER

FOLDER holds waterloo-sqoe3, aparat-20k and iqoe-raters. The figures are those of a full `qoelab benchmark`,
of which only the trials in the table are run.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.testbed.run import QOELAB
from modeling.benchmark.report.tables import figure
from modeling.benchmark.results import figures_of
from modeling.benchmark.run import plan
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.workers import run_trials
from modeling.data.dataset import Dataset
from modeling.data.load import load

# For each set: the splits, the figures, and the experiments with their models.
FOUR = {"ours_four": "blend", "network": "ffnn_regressor"}
WANTED = {
    "waterloo-sqoe3": (
        "session content",
        "rmse srcc",
        {"ours": "blend p1203", "regressors": "gradient_boosting"},
    ),
    "aparat-20k": ("session", "rmse", FOUR),
    "iqoe-raters": ("viewer", "rmse", {"personal": "viewer_prior viewer_line population"}),
    "sample": (
        "session",
        "accuracy",
        FOUR | {"ours_network": "blend", "network": "ffnn_classifier majority"},
    ),
}


def sample() -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [QOELAB, "import", "--sample", "--db", f"{folder}/s.db"], check=True, capture_output=True
        )
        return load(Path(folder, "s.db"))


def main(folder: Path, names: list[str]) -> None:
    settings = BenchmarkSettings()
    for name in names or WANTED:
        splits, merits, models = WANTED[name]
        data = sample() if name == "sample" else load(folder / name)
        trials = [
            replace(trial, explained=False)
            for trial in plan(data, None, settings)
            if trial.split.name in splits.split() and trial.model in models.get(trial.experiment, "").split()
        ]
        for outcome in run_trials(trials, settings, lambda share, remark: None):
            trial = outcome.trial
            judged = outcome.rounded(data.scale) if merits == "accuracy" and not trial.classifies else outcome
            found = figures_of(judged, settings.seed)
            for merit in merits.split():
                value, low, high = (figure(merit, one) for one in (found[merit], *found["intervals"][merit]))
                print(
                    name, trial.split.name, trial.experiment, trial.model, merit, f"{value} ({low} to {high})"
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
