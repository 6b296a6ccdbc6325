"""Ten regressors on the original sessions and on their copies for each viewer profile."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from modeling.benchmark.experiments.baselines import baselines
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import Split, second_paper_split, within_budget
from modeling.benchmark.trial import Trial, TrialResult
from modeling.data.dataset import Dataset
from modeling.models.catalogue import regressors
from modeling.models.preparation import Prepare

EXPERIMENT, ON_REAL = "regressors", "augmented_on_real"
_NETWORKS = ("attention_mlp", "tabnet")


def trials(
    data: Dataset, synthetic: pd.DataFrame | None, splits: Sequence[Split], settings: BenchmarkSettings
) -> Iterator[Trial]:
    for split in [*splits, second_paper_split(len(data.mos), settings)]:
        for trial in _original(data, split, settings):
            explained = split.name == "session" and trial.model in _NETWORKS
            yield replace(trial, explained=explained and synthetic is None)
            if synthetic is not None:
                yield replace(_augmented(trial, synthetic, settings), explained=explained)


def on_real_labels(outcomes: Sequence[TrialResult], data: Dataset) -> Iterator[TrialResult]:
    """Does augmentation help to predict the real MOS? Each model's answer is its mean over the profiles."""
    for outcome in outcomes:
        trial = outcome.trial
        if trial.copies is None or trial.split.name == "paper":
            continue
        sources = trial.copies["row"].to_numpy()
        firsts = np.searchsorted(sources, sources[outcome.rows])
        means = pd.Series(outcome.predicted).groupby(firsts).mean()
        real = replace(trial, experiment=ON_REAL, labels=data.mos[sources], explained=False)
        yield replace(outcome, trial=real, rows=means.index.to_numpy(), predicted=np.asarray(means, float))


def _original(data: Dataset, split: Split, settings: BenchmarkSettings) -> Iterator[Trial]:
    yield from baselines(EXPERIMENT, data, split)
    as_in_paper = split.name == "paper"
    table = pd.concat([data.features, data.paper_ids], axis=1) if as_in_paper else data.features
    for model, entry in regressors(
        seed=settings.seed, device=settings.device, effort=settings.effort
    ).items():
        yield Trial(
            experiment=EXPERIMENT,
            model=model,
            entry=entry,
            table=table,
            labels=data.mos,
            split=split,
            steps=[Prepare(label_codes=as_in_paper)],
            stops_on_test=as_in_paper and model == "tabnet",
        )


def _augmented(trial: Trial, synthetic: pd.DataFrame, settings: BenchmarkSettings) -> Trial:
    """The paper splits the copies at random, and does not tell the model the profile."""
    labels, times = synthetic["mos"].to_numpy(), len(settings.profiles)
    if trial.split.name == "paper":
        split, copies = second_paper_split(len(synthetic), settings), synthetic[["row"]]
    else:
        folds = within_budget(trial.split.folds, settings, copies=times)
        split = replace(trial.split, folds=folds).repeated(times)
        copies = synthetic[["row", "profile"]].rename(columns={"profile": "viewer profile"})
    entry = replace(trial.entry, cost=trial.entry.cost * 4)
    return replace(trial, entry=entry, labels=labels, split=split, copies=copies)
