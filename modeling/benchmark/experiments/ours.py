"""Our blend: on all that is known of a session, and on what the network alone shows."""

from collections.abc import Iterator, Sequence

import pandas as pd

from modeling.benchmark.experiments.baselines import baselines
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import Split
from modeling.benchmark.trial import Trial
from modeling.data.dataset import Dataset
from modeling.data.roles import seen_by_the_network
from modeling.models.blend import Blend
from modeling.models.catalogue import ModelSpec

EXPERIMENTS = ("ours", "ours_network", "ours_four")
MODEL = "blend"


def trials(data: Dataset, splits: Sequence[Split], settings: BenchmarkSettings) -> Iterator[Trial]:
    table = data.all_features
    network = [name for name in table.columns if seen_by_the_network(name)]
    columns = {"ours": list(table.columns), "ours_four": list(data.network)}
    if len(data.network) < len(network) < table.shape[1]:
        columns["ours_network"] = network
    for experiment, names in columns.items():
        for split in splits if names else ():
            yield from baselines(experiment, data, split, classes=True)
            yield Trial(
                experiment=experiment,
                model=MODEL,
                entry=blend(data.derived if data.p1203 is not None else None, settings),
                table=table[names],
                labels=data.mos,
                split=split,
                steps=(),
                explained=experiment == "ours" and split.name == "session",
            )


def blend(core: pd.DataFrame | None, settings: BenchmarkSettings) -> ModelSpec:
    model = Blend(
        core=() if core is None else list(core.columns),
        inner_folds=2 if settings.quick else 4,
        effort=settings.effort,
        random_state=settings.seed,
    )
    return ModelSpec(model, grouped=True, cost=15)
