"""Gives a prediction its interval, whose width depends on the level of the prediction."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator

from scoring.learned.files import ModelPart
from scoring.learned.trees import Floats, Trees


class BoundedPrediction(NamedTuple):
    """Predictions, and the two ends of their intervals."""

    value: Floats
    low: Floats
    high: Floats


class Bands(ModelPart):
    """The interval for each level of prediction, as a table to interpolate in.

    Where `at[i]` was predicted, the outcomes lay from `low[i]` to `high[i]`. All three are non-decreasing.
    """

    at: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    @model_validator(mode="after")
    def _have_one_length(self) -> Self:
        if not len(self.at) == len(self.low) == len(self.high) > 0:
            raise ValueError("at, low and high must be of one length")
        return self

    def around(self, predicted: Floats) -> BoundedPrediction:
        """Returns the predictions, clipped to the outcomes that were seen, with their intervals."""
        value = predicted.clip(self.at[0], self.at[-1])
        low, high = np.interp(value, self.at, self.low), np.interp(value, self.at, self.high)
        return BoundedPrediction(value, np.minimum(low, value), np.maximum(high, value))


class IntervalRegressor(ModelPart):
    """A regression by boosted trees that gives each prediction an interval."""

    trees: Trees
    bands: Bands

    def estimate(self, rows: Floats) -> BoundedPrediction:
        return self.bands.around(self.trees.predict(rows))
