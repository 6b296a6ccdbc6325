"""The whole benchmark, from a data set to what results.json holds."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from modeling.augmentation.copies import augment
from modeling.benchmark.experiments import demographic_augmentation, ffnn_mrmr, ours, personal, transfer
from modeling.benchmark.findings import findings
from modeling.benchmark.results import Row, result_of
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import honest_splits
from modeling.benchmark.trial import Trial, TrialResult
from modeling.benchmark.workers import Progress, run_trials
from modeling.data.dataset import Dataset
from modeling.models.devices import choose_device
from storage.errors import InputError
from storage.files.toml import load_toml

FORMAT = 1
_THREADS = 2  # for the intervals, each of which may take 0.5 GB
_PUBLISHED = Path(__file__).with_name("published.toml")
_LIBRARIES = ("qoelab", "numpy", "pandas", "scipy", "scikit-learn", "torch", "pytorch-tabnet")


@dataclass(frozen=True, eq=False)
class Benchmark:
    """`document` is results.json. `synthetic` holds the augmented rows, if any."""

    data: Dataset
    synthetic: pd.DataFrame | None
    outcomes: list[TrialResult]
    document: dict[str, Any]


def run_benchmark(
    data: Dataset,
    settings: BenchmarkSettings,
    *,
    test_on: Sequence[Dataset] = (),
    progress: Progress = lambda share, remark: None,
) -> Benchmark:
    device = settings.device if settings.dask else choose_device(settings.device)
    synthetic = None if data.factors is None else augment(data, settings.profiles, seed=settings.seed)
    outcomes = ffnn_mrmr.best_of_sweeps(
        run_trials(plan(data, synthetic, settings, test_on), settings, progress)
    )
    progress(None, "intervals")
    outcomes += demographic_augmentation.on_real_labels(outcomes[:], data)
    outcomes += [
        outcome.rounded(data.scale)
        for outcome in outcomes
        if outcome.trial.experiment in (*ffnn_mrmr.EXPERIMENTS, *ours.EXPERIMENTS)
        and outcome.trial.model in ("p1203", ours.MODEL)
    ]
    scoring = Parallel(min(settings.jobs or _THREADS, _THREADS), backend="threading")
    results = _beside_published(scoring(delayed(result_of)(outcome, settings.seed) for outcome in outcomes))
    document = {
        "format": FORMAT,
        "findings": findings(data, outcomes, results, settings),
        "data": _described(data),
        "tested_on": [_described(other) for other in test_on],
        "seed": settings.seed,
        "quick": settings.quick,
        "device": device,
        "profiles": {name: profile.model_dump() for name, profile in settings.profiles.items()},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        "results": results,
    }
    return Benchmark(data, synthetic, outcomes, document)


def plan(
    data: Dataset,
    synthetic: pd.DataFrame | None,
    settings: BenchmarkSettings,
    test_on: Sequence[Dataset] = (),
) -> list[Trial]:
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
    return [replace(trial, entry=settings.limited(trial.entry)) for trial in trials]


def _beside_published(results: list[Row]) -> list[Row]:
    published = load_toml(_PUBLISHED)
    for row in results:
        figures = published["augmented" if row["augmented"] else "original"].get(row["experiment"], {})
        if row["split"] == "paper" and row["model"] in figures:
            row["published"] = figures[row["model"]]
    return results


def _described(data: Dataset) -> dict[str, Any]:
    return {
        "name": data.name,
        "sha256": data.digest(),
        "rows": len(data.mos),
        "sessions": data.sessions,
        "scale": [data.scale.low, data.scale.high],
        "features": list(data.features),
        "derived_features": [] if data.derived is None else list(data.derived),
        "left_out": data.left_out,
        "notes": list(data.notes),
    }
