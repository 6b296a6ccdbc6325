"""Plans the baselines that every table of results has: the mean, the majority class and P.1203."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression

from modeling.benchmark.splits import Split
from modeling.benchmark.trial import Trial
from modeling.data.dataset import Dataset
from modeling.models.catalogue import ModelSpec

BASELINES = ("mean", "majority", "p1203", "p1203_rounded")


def baselines(experiment: str, data: Dataset, split: Split, *, classes: bool = False) -> Iterator[Trial]:
    """Yields the trials of the mean, of the majority class if `classes`, and of P.1203 if the data has it.

    P.1203 is mapped to the viewers' scale by a straight line, fitted on the training rows.
    """
    # The mean and the majority ignore their input, so without P.1203 a constant will do.
    table = pd.DataFrame({"p1203": np.zeros(len(data.mos)) if data.p1203 is None else data.p1203})

    def trial(model: str, estimator: object, classifies: bool = False) -> Trial:
        return Trial(
            experiment=experiment,
            model=model,
            spec=ModelSpec(estimator, cost=0.02, all_rows_when_quick=True),
            table=table,
            labels=data.scale.classes(data.mos) if classifies else data.mos,
            split=split,
        )

    yield trial("mean", DummyRegressor())
    if classes:
        yield trial("majority", DummyClassifier(), classifies=True)
    if data.p1203 is not None:
        yield trial("p1203", LinearRegression())
