"""Which columns a model is to learn from."""

from collections.abc import Sequence

import pandas as pd

from modeling.data.dataset import Dataset
from modeling.data.roles import seen_by_the_network
from modeling.data.table import find_column
from modeling.models.card import LEAST_GAPS, number_feature
from scoring.learned.files import Feature
from storage.errors import InputError
from storage.tables.reader import column_name

BASIC = ("throughput_kbps", "rtt_ms", "jitter_ms", "packet_loss_pct")
MOST_COLUMNS = 2000


def choose_features(data: Dataset, asked: Sequence[str]) -> tuple[Feature, ...]:
    """Each of `asked` is a column, or `basic`, `network` or `all`. The default is `basic`, or else `all`."""
    own = list(data.features.columns)
    has_ours = BASIC[0] in own
    sets = {
        "basic": [name for name in (*BASIC, "loss_pct") if name in own] if has_ours else list(data.network),
        "network": list(filter(seen_by_the_network, own)),
        "all": own,
    }
    words = [word for text in asked for word in text.split(",") if word.strip()]
    names: list[str] = []
    for word in words or ["basic" if sets["basic"] else "all"]:
        if reason := data.left_out.get(column_name(word)):
            raise InputError(f"{column_name(word)} cannot be a feature of {data.name}: it is {reason}")
        if sets.get(column_name(word)) == []:
            raise InputError(f"{data.name} has none of the {column_name(word)} features")
        names += sets.get(column_name(word)) or [find_column(data.features, word)]
    features = tuple(_described(name, data.features[name]) for name in dict.fromkeys(names))
    if sum(len(feature.levels) or 1 for feature in features) > MOST_COLUMNS:
        raise InputError(f"a model takes at most {MOST_COLUMNS:,} numbers and values of text")
    return features


def _described(name: str, column: pd.Series) -> Feature:
    if pd.api.types.is_numeric_dtype(column):
        return number_feature(name, column.to_numpy(float))
    return Feature(
        name=name,
        levels=tuple(sorted(column.dropna().unique())),
        gaps=bool(column.isna().sum() >= LEAST_GAPS),
    )
