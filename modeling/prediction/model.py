"""A saved model of the MOS, and how a table becomes its input."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from modeling.arrays import Floats
from scoring.learned.bands import Estimator
from scoring.learned.files import Card, Feature, Part


class MosModel(Part):
    """A profile's trees give its difference from `mos`, and its bands lie around the sum."""

    format: Literal[1] = 1
    kind: Literal["mos"] = "mos"
    card: Card
    validation: dict[str, Any]
    mos: Estimator
    profiles: dict[str, Estimator]

    @model_validator(mode="after")
    def _takes_its_features(self) -> Self:
        widths = {each.trees.columns for each in (self.mos, *self.profiles.values())}
        if widths != {len(owners(self.card.features))} or self.card.scale[0] >= self.card.scale[1]:
            raise ValueError("its trees do not fit its card")
        return self


def owners(features: Sequence[Feature]) -> list[int]:
    """The feature behind each column of the matrix. Text has a column for each of its levels."""
    return [number for number, feature in enumerate(features) for _ in feature.levels or [None]]


def matrix(table: pd.DataFrame, features: Sequence[Feature]) -> Floats:
    columns = [
        levels_of(table[feature.name], feature)[:, None] == np.arange(len(feature.levels))
        if feature.levels
        else table[feature.name].to_numpy(float, na_value=np.nan)
        for feature in features
    ]
    return np.asfortranarray(np.column_stack(columns), float)


def levels_of(column: pd.Series, feature: Feature) -> Any:
    """Each value's place among the feature's levels, or -1."""
    return pd.Index(feature.levels).get_indexer(pd.Index(column.astype("str").str.strip().str.casefold()))
