"""Real personalisation: a new viewer gives 20 ratings, and the rest of theirs are predicted.

Other viewers may have rated the same clips, as in any panel.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from modeling.benchmark.experiments.baselines import baselines
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import LEAST_CLUSTERS, Split, group_folds, within_budget
from modeling.benchmark.trial import Trial
from modeling.data.dataset import Dataset
from modeling.models.catalogue import TREE_ROWS, ModelSpec
from modeling.models.personal import METHODS, RATING, VIEWER, Personalised

EXPERIMENT = "personal"
GIVEN = 20
_LEAST_LEFT = 5


def trials(data: Dataset, settings: BenchmarkSettings) -> Iterator[Trial]:
    if (viewers := data.groups.get("viewer")) is None:
        return
    order = np.random.default_rng(settings.seed).permutation(len(viewers))
    shuffled = pd.Series(viewers[order], order).groupby(viewers[order])
    given = (shuffled.cumcount() < GIVEN).sort_index().to_numpy()
    enough = np.bincount(viewers)[viewers] >= GIVEN + _LEAST_LEFT
    if len(np.unique(viewers[enough])) < LEAST_CLUSTERS:
        return
    folds = [(train, test[enough[test]]) for train, test in group_folds(viewers, settings)]
    split = Split(
        "viewer", within_budget([fold for fold in folds if len(fold[1])], settings), viewers, viewers
    )
    for trial in baselines(EXPERIMENT, data, split):
        yield replace(trial, scored=~given)
    table = data.all_features.assign(**{VIEWER: viewers, RATING: np.where(given, data.mos, np.nan)})
    for method in METHODS:
        model = Personalised(method=method, effort=settings.effort, random_state=settings.seed)
        yield Trial(
            experiment=EXPERIMENT,
            model=method,
            entry=ModelSpec(model, TREE_ROWS, cost=3, whole_when_quick=True),
            table=table,
            labels=data.mos,
            split=split,
            steps=(),
            scored=~given,
        )
