"""An interval for each level of a prediction."""

from typing import Self

import numpy as np
from pydantic import model_validator

from scoring.learned.files import Part
from scoring.learned.trees import Floats, Trees


class Bands(Part):
    """Outcomes lay from `low` to `high` where `at` was predicted. None of the three ever falls."""

    at: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    @model_validator(mode="after")
    def _are_alike(self) -> Self:
        if not len(self.at) == len(self.low) == len(self.high) > 0:
            raise ValueError("at, low and high must be of one length")
        return self

    def around(self, predicted: Floats) -> tuple[Floats, Floats, Floats]:
        """The prediction, kept within the outcomes that were seen, and its interval's ends."""
        value = predicted.clip(self.at[0], self.at[-1])
        low, high = (np.interp(value, self.at, ends) for ends in (self.low, self.high))
        return value, np.minimum(low, value), np.maximum(high, value)


class Estimator(Part):
    trees: Trees
    bands: Bands

    def estimate(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        return self.bands.around(self.trees.predict(rows))
