"""The FFNN on all features, on MRMR's nine and on the network's four, beside four other classifiers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, GroupShuffleSplit

from modeling.benchmark.experiments.baselines import baselines
from modeling.benchmark.results import Row
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import Split, first_paper_split
from modeling.benchmark.trial import Trial, TrialResult
from modeling.data.dataset import Dataset
from modeling.models.catalogue import QUADRATIC_ROWS, ModelSpec, classifiers
from modeling.models.ffnn import LAMBDAS, FFNNClassifier, FFNNRegressor
from modeling.models.preparation import Prepare
from modeling.selection import MRMR

EXPERIMENTS = ("all_features", "mrmr", "network")
_NETWORKS = {"ffnn_classifier": FFNNClassifier, "ffnn_regressor": FFNNRegressor}


def trials(data: Dataset, splits: Sequence[Split], settings: BenchmarkSettings) -> Iterator[Trial]:
    folds, held_out = first_paper_split(len(data.mos), settings)
    lambdas = LAMBDAS[::5] if settings.quick else LAMBDAS
    tables = {
        "all_features": data.features,
        "mrmr": data.features,
        "network": data.features[list(data.network)],
    }
    for experiment, table in tables.items():
        if table.columns.empty:
            continue
        selector = [MRMR(random_state=settings.seed)] * (experiment == "mrmr")
        for split in splits:
            yield from baselines(experiment, data, split, classes=True)
            entries = _tuned(lambdas, settings) | classifiers(seed=settings.seed, effort=settings.effort)
            yield from _trials(experiment, entries, data, table, split, [Prepare(), *selector])

        # The paper selects on all rows, and reports the λ that did best on the folds that it reports.
        if selector:
            table = _selected(table, data, selector[0])
        yield from baselines(experiment, data, folds, classes=True)
        others = classifiers(seed=settings.seed, effort=settings.effort)
        yield from _trials(experiment, others, data, table, folds, [Prepare()])
        for l2 in lambdas:
            entries = {
                name: ModelSpec(_network(name, settings, l2), QUADRATIC_ROWS, cost=0.2) for name in _NETWORKS
            }
            for part, split in (("validation", folds), ("held_out", held_out)):
                for trial in _trials(experiment, entries, data, table, split, [Prepare()]):
                    yield replace(trial, facts={"l2": l2, "part": part})


def best_of_sweeps(outcomes: Sequence[TrialResult]) -> list[TrialResult]:
    """Of each sweep only the best λ on the folds is left, with the whole sweep among its facts."""
    sweeps: dict[tuple[str, str], dict[float, Row]] = defaultdict(lambda: defaultdict(dict))
    for outcome in outcomes:
        if (facts := outcome.trial.facts).get("part"):
            sweeps[outcome.trial.experiment, outcome.trial.model][facts["l2"]][facts["part"]] = _merit(
                outcome
            )
    kept = []
    for outcome in outcomes:
        trial = outcome.trial
        if "part" not in trial.facts:
            kept.append(outcome)
            continue
        sweep, sign = sweeps[trial.experiment, trial.model], 1 if trial.classifies else -1
        best = max(sweep, key=lambda l2: sign * sweep[l2]["validation"])
        if trial.facts == {"l2": best, "part": "validation"}:
            facts = {"l2": best, "sweep": [{"l2": l2, **parts} for l2, parts in sweep.items()]}
            kept.append(replace(outcome, trial=replace(trial, facts=facts)))
    return kept


def _merit(outcome: TrialResult) -> float:
    errors = outcome.predicted - outcome.true
    return float(np.mean(errors == 0) if outcome.trial.classifies else np.sqrt(np.mean(errors**2)))


def _network(name: str, settings: BenchmarkSettings, l2: float = LAMBDAS[0]) -> Any:
    return _NETWORKS[name](l2=l2, max_iter=round(300 * settings.effort), random_state=settings.seed)


def _tuned(lambdas: Sequence[float], settings: BenchmarkSettings) -> dict[str, ModelSpec]:
    """λ is chosen on a quarter of the training sessions."""
    inner = GroupShuffleSplit(1, test_size=0.25, random_state=settings.seed)
    scoring = {"ffnn_classifier": "accuracy", "ffnn_regressor": "neg_mean_squared_error"}
    return {
        name: ModelSpec(
            GridSearchCV(_network(name, settings), {"l2": lambdas}, scoring=scoring[name], cv=inner),
            QUADRATIC_ROWS,
            grouped=True,
            cost=2,
        )
        for name in _NETWORKS
    }


def _selected(table: pd.DataFrame, data: Dataset, selector: MRMR) -> pd.DataFrame:
    prepare = Prepare().fit(table)
    matrix = pd.DataFrame(prepare.transform(table), columns=prepare.get_feature_names_out())
    ranking = MRMR(**selector.get_params()).fit(matrix, data.scale.classes(data.mos)).ranking_
    return matrix.iloc[:, ranking]


def _trials(
    experiment: str,
    entries: dict[str, ModelSpec],
    data: Dataset,
    table: pd.DataFrame,
    split: Split,
    steps: list[Any],
) -> Iterator[Trial]:
    classes = data.scale.classes(data.mos)
    for model, entry in entries.items():
        labels = data.mos if model == "ffnn_regressor" else classes
        yield Trial(
            experiment=experiment,
            model=model,
            entry=entry,
            table=table,
            labels=labels,
            split=split,
            steps=steps,
        )
