"""Spreads the folds over this machine's cores or a Dask cluster."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from joblib import Parallel, delayed, parallel_config

from modeling.benchmark.fitting import FoldJob, fit_fold
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import thinned
from modeling.benchmark.trial import Fit, Trial, TrialResult, pooled
from storage.errors import InputError

Progress = Callable[[float | None, str], None]

_CONNECT_S = 10


def run_trials(trials: Sequence[Trial], settings: BenchmarkSettings, progress: Progress) -> list[TrialResult]:
    places = [(number, fold) for number, trial in enumerate(trials) for fold in range(len(trial.split.folds))]
    # The slow ones first, so that no core waits for one at the end.
    places.sort(key=lambda place: -trials[place[0]].entry.cost)
    whole, done = sum(trials[number].entry.cost for number, _ in places), 0.0
    fits: dict[tuple[int, int], Fit] = {}
    with _backend(settings):
        parallel = Parallel(
            settings.jobs or -1, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        for place, fit in parallel(
            delayed(_placed)(at, _job(trials[at[0]], at[1], settings)) for at in places
        ):
            fits[place], trial = fit, trials[place[0]]
            done += trial.entry.cost
            progress(done / whole, f"{len(fits):,} of {len(places):,} fits: {trial.model}")
    return [
        pooled(trial, [fits[number, fold] for fold in range(len(trial.split.folds))])
        for number, trial in enumerate(trials)
    ]


def _placed(place: tuple[int, int], job: FoldJob) -> tuple[tuple[int, int], Fit]:
    return place, fit_fold(job)


def _job(trial: Trial, fold: int, settings: BenchmarkSettings) -> FoldJob:
    train, test = trial.split.folds[fold]
    train = thinned(train, trial.entry.most_rows, settings.seed)
    return FoldJob(
        entry=trial.entry,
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
        return Client(address, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
