"""Trained on one data set and tested on another, with no refitting to its viewers' use of the scale."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from modeling.benchmark.experiments.baselines import baselines
from modeling.benchmark.experiments.ours import MODEL, blend
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import Split, within_budget
from modeling.benchmark.trial import Trial
from modeling.data.dataset import LEAST_ROWS, Dataset
from modeling.data.grouping import alike, linked
from modeling.models.catalogue import regressors
from storage.errors import InputError

EXPERIMENT = "transfer"


def trials(data: Dataset, other: Dataset, settings: BenchmarkSettings) -> Iterator[Trial]:
    """The figures are on the scale of `other`. Its rows whose features `data` has too are not tested."""
    both_played = data.p1203 is not None and other.p1203 is not None
    own, theirs = (one.derived if both_played else one.all_features for one in (data, other))
    assert own is not None
    assert theirs is not None
    names = own.select_dtypes("number").columns.intersection(theirs.select_dtypes("number").columns)
    if names.empty:
        raise InputError(f"{data.name} and {other.name} have no feature in common")
    table = pd.concat([own[names], theirs[names]], ignore_index=True)
    mos = np.r_[data.scale.converted(data.mos, other.scale), other.mos]
    train, test = np.split(np.arange(len(table)), [len(own)])
    same = linked([alike(table.round(6))], len(table))
    test = test[~np.isin(same[test], same[train])]
    if len(test) < LEAST_ROWS:
        raise InputError(f"{other.name} has only {len(test)} rows that {data.name} has not")

    sessions = np.r_[data.groups["session"], other.groups["session"] + len(own)]
    split = Split("dataset", within_budget([(train, test)], settings), sessions, sessions)
    p1203 = table["p1203_mos"].to_numpy() if "p1203_mos" in table else None
    joined = Dataset(name=other.name, mos=mos, scale=other.scale, features=table, groups={}, p1203=p1203)
    forest = regressors(seed=settings.seed, effort=settings.effort)["random_forest"]
    first = Trial(
        experiment=EXPERIMENT, model="random_forest", entry=forest, table=table, labels=mos, split=split
    )
    ours = replace(first, model=MODEL, entry=blend(table if both_played else None, settings), steps=())
    for trial in (*baselines(EXPERIMENT, joined, split), first, ours):
        yield replace(
            trial,
            facts={"tested_on": other.name, "features": len(names), "shared_rows": len(theirs) - len(test)},
        )
