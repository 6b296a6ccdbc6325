"""Fits the folds of all trials in parallel, on the local cores or on a Dask cluster."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from joblib import Parallel, delayed, parallel_config

from modeling.benchmark.fitting import FoldJob, fit_fold
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import subsample
from modeling.benchmark.trial import FoldResult, Trial, TrialResult, pool_folds
from storage.errors import InputError

# Takes the share of the work that is done, or None if that is unknown, and a remark.
Progress = Callable[[float | None, str], None]

_CONNECT_TIMEOUT_S = 10


class _FoldKey(NamedTuple):
    """The index of a trial, and of one of its folds."""

    trial: int
    fold: int


def run_trials(trials: Sequence[Trial], settings: BenchmarkSettings, progress: Progress) -> list[TrialResult]:
    """Fits and tests every fold, and returns the trials' outcomes in order."""
    keys = [
        _FoldKey(index, fold) for index, trial in enumerate(trials) for fold in range(len(trial.split.folds))
    ]
    # Slow folds go first, so that the run does not end with one core busy and the others idle.
    keys.sort(key=lambda key: -trials[key.trial].spec.cost)
    total_cost, done_cost = sum(trials[key.trial].spec.cost for key in keys), 0.0
    # A generator, so that only the folds that are about to run hold copies of their rows.
    tasks = (delayed(_fit_with_key)(key, _job(trials[key.trial], key.fold, settings)) for key in keys)
    fits: dict[_FoldKey, FoldResult] = {}
    with _backend(settings):
        parallel = Parallel(
            settings.jobs or -1, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        for key, fit in parallel(tasks):
            fits[key] = fit
            trial = trials[key.trial]
            done_cost += trial.spec.cost
            progress(done_cost / total_cost, f"{len(fits):,} of {len(keys):,} fits: {trial.model}")
    return [
        pool_folds(trial, [fits[_FoldKey(index, fold)] for fold in range(len(trial.split.folds))])
        for index, trial in enumerate(trials)
    ]


def _fit_with_key(key: _FoldKey, job: FoldJob) -> tuple[_FoldKey, FoldResult]:
    return key, fit_fold(job)


def _job(trial: Trial, fold: int, settings: BenchmarkSettings) -> FoldJob:
    train, test = trial.split.folds[fold]
    train = subsample(train, trial.spec.max_rows, settings.seed)
    return FoldJob(
        spec=trial.spec,
        steps=trial.steps,
        train=trial.inputs(train),
        labels=trial.labels[train],
        groups=trial.split.groups[train],
        test=trial.inputs(test),
        test_labels=trial.labels[test],
        explained=trial.explained,
        stops_on_test=trial.stops_on_test,
    )


@contextlib.contextmanager
def _backend(settings: BenchmarkSettings) -> Iterator[None]:
    """Makes joblib use the Dask cluster, if the settings name one."""
    if settings.dask is None:
        yield
        return
    with _client(settings.dask) as client:
        if not client.nthreads():
            raise InputError(f"the Dask scheduler at {settings.dask} has no workers")
        with parallel_config("dask"):
            yield


def _client(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
