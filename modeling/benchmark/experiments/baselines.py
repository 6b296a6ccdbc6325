"""What every table starts with."""

from collections.abc import Iterator

import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression

from modeling.benchmark.splits import Split
from modeling.benchmark.trial import Trial
from modeling.data.dataset import Dataset
from modeling.models.catalogue import ModelSpec

BASELINES = ("mean", "majority", "p1203", "p1203_rounded")


def baselines(experiment: str, data: Dataset, split: Split, *, classes: bool = False) -> Iterator[Trial]:
    """P.1203 is mapped to the viewers' scale by a straight line, fitted on the training rows."""

    def trial(model: str, estimator: object, classifies: bool = False) -> Trial:
        return Trial(
            experiment=experiment,
            model=model,
            entry=ModelSpec(estimator, cost=0.02, whole_when_quick=True),
            table=pd.DataFrame({"p1203": 0.0 if data.p1203 is None else data.p1203}, range(len(data.mos))),
            labels=data.scale.classes(data.mos) if classifies else data.mos,
            split=split,
        )

    yield trial("mean", DummyRegressor())
    if classes:
        yield trial("majority", DummyClassifier(), classifies=True)
    if data.p1203 is not None:
        yield trial("p1203", LinearRegression())
