"""Runs the whole benchmark, from a data set to what results.json holds."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from modeling.augmentation.copies import augment
from modeling.benchmark.document import BenchmarkRow, DatasetSummary, ResultsDocument
from modeling.benchmark.experiments import demographic_augmentation, ffnn_mrmr, ours, personal, transfer
from modeling.benchmark.findings import findings
from modeling.benchmark.results import result_of
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import honest_splits
from modeling.benchmark.trial import Trial, TrialResult
from modeling.benchmark.workers import Progress, run_trials
from modeling.data.dataset import Dataset
from modeling.models.devices import choose_device
from storage.errors import InputError
from storage.files.reading import load_toml

FORMAT = 1
_THREADS = 2  # for computing the intervals; each thread may need 0.5 GB
_PUBLISHED = Path(__file__).with_name("published.toml")
_LIBRARIES = ("qoelab", "numpy", "pandas", "scipy", "scikit-learn", "torch", "pytorch-tabnet")


@dataclass(frozen=True, eq=False)
class BenchmarkRun:
    """A finished run.

    Attributes:
        synthetic: The augmented rows, or None if the data cannot be augmented.
        outcomes: The predictions behind each row of the document's `results`, in the same order.
        document: What results.json holds.
    """

    data: Dataset
    synthetic: pd.DataFrame | None
    outcomes: list[TrialResult]
    document: ResultsDocument


def run_benchmark(
    data: Dataset,
    settings: BenchmarkSettings,
    *,
    test_on: Sequence[Dataset] = (),
    progress: Progress = lambda share, remark: None,
) -> BenchmarkRun:
    """Runs every experiment that the data allows.

    Args:
        data: The data set to learn from.
        settings: The run's options.
        test_on: Other data sets, on which to test models that were trained on all of `data`.
        progress: Is called after each fit.

    Raises:
        InputError: The data cannot be split by session, or the GPU or the cluster is unavailable.
    """
    device = settings.device if settings.dask else choose_device(settings.device)
    synthetic = None if data.factors is None else augment(data, settings.profiles, seed=settings.seed)
    trials = plan(data, synthetic, settings, test_on)
    outcomes = ffnn_mrmr.best_of_sweeps(run_trials(trials, settings, progress))
    progress(None, "intervals")
    # Some predictions are judged a second time: against the real MOS, or in five classes.
    outcomes += list(demographic_augmentation.on_real_labels(outcomes, data))
    outcomes += [
        outcome.rounded(data.scale)
        for outcome in outcomes
        if outcome.trial.experiment in (*ffnn_mrmr.EXPERIMENTS, *ours.EXPERIMENTS)
        and outcome.trial.model in ("p1203", ours.MODEL)
    ]
    parallel = Parallel(min(settings.jobs or _THREADS, _THREADS), backend="threading")
    results = parallel(delayed(result_of)(outcome, settings.seed) for outcome in outcomes)
    _add_published(results)
    document: ResultsDocument = {
        "format": FORMAT,
        "findings": findings(data, outcomes, results, settings),
        "data": _summary(data),
        "tested_on": [_summary(other) for other in test_on],
        "seed": settings.seed,
        "quick": settings.quick,
        "device": device,
        "profiles": {name: profile.model_dump() for name, profile in settings.profiles.items()},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        "results": results,
    }
    return BenchmarkRun(data, synthetic, outcomes, document)


def plan(
    data: Dataset,
    synthetic: pd.DataFrame | None,
    settings: BenchmarkSettings,
    test_on: Sequence[Dataset] = (),
) -> list[Trial]:
    """Returns the trials of all experiments. `synthetic` holds the augmented rows, if there are any."""
    splits = honest_splits(data, settings)
    if not splits or splits[0].name != "session":
        raise InputError(
            f"the groups of {data.name} are too few or too uneven to train on some and test on others"
        )
    trials = [
        *ours.trials(data, splits, settings),
        *demographic_augmentation.trials(data, synthetic, splits, settings),
        *ffnn_mrmr.trials(data, splits, settings),
        *personal.trials(data, settings),
        *(trial for other in test_on for trial in transfer.trials(data, other, settings)),
    ]
    return [replace(trial, spec=settings.limited(trial.spec)) for trial in trials]


def _add_published(results: list[BenchmarkRow]) -> None:
    """Adds the papers' own metrics to the rows that follow their protocols."""
    published = load_toml(_PUBLISHED)
    for row in results:
        by_experiment = published["augmented" if row["augmented"] else "original"]
        by_model = by_experiment.get(row["experiment"], {})
        if row["split"] == "paper" and row["model"] in by_model:
            row["published"] = by_model[row["model"]]


def _summary(data: Dataset) -> DatasetSummary:
    return {
        "name": data.name,
        "sha256": data.digest(),
        "rows": len(data.mos),
        "sessions": data.sessions,
        "scale": [data.scale.low, data.scale.high],
        "features": list(data.features.columns),
        "derived_features": [] if data.derived is None else list(data.derived.columns),
        "left_out": data.left_out,
        "notes": list(data.notes),
    }
