"""A saved early-warning model, and its forecasts.

The model forecasts "trouble", which is a stall or a drop in quality, from pings and counted bytes.
"""

import hashlib
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from scoring.learned.bands import IntervalRegressor
from scoring.learned.files import ModelCard, ModelPart
from scoring.learned.trees import Floats, Trees
from scoring.warning.features import FEATURE_NAMES
from storage.recording import Forecast

# A warning means that trouble is expected within this many seconds.
HORIZON_S = 10
# The final MOS is forecast this long after media was first asked for.
EARLY_S = 10


class WarningModel(ModelPart):
    """The contents of the file that `qoelab train --warning` saves.

    Attributes:
        card: What it learned from.
        validation: Its metrics on held-out sessions.
        threshold: It warns when the chance of trouble is at least this.
        trouble: Gives the log-odds that a stall or a drop in quality begins within HORIZON_S.
        final_mos: Forecasts the session's MOS from its first EARLY_S seconds.
    """

    format: Literal[1] = 1
    kind: Literal["warning"] = "warning"
    card: ModelCard
    validation: dict[str, Any]
    threshold: Annotated[float, Field(ge=0, le=1)]
    trouble: Trees
    final_mos: IntervalRegressor

    @model_validator(mode="after")
    def _takes_our_features(self) -> Self:
        names = tuple(feature.name for feature in self.card.features)
        if names != FEATURE_NAMES or {self.trouble.columns, self.final_mos.trees.columns} != {
            len(FEATURE_NAMES)
        }:
            raise ValueError("its features are not the early warning's")
        return self

    @property
    def name(self) -> str:
        """The name that is stored with its forecasts, which differs with any change to `trouble`."""
        digest = hashlib.sha256(self.trouble.model_dump_json().encode()).hexdigest()
        return f"warning-{digest[:8]}"

    def chance(self, rows: Floats) -> Floats:
        """Returns the chance of trouble for each row of features."""
        return chance_of(self.trouble.predict(rows))


def warning_starts(forecasts: Sequence[Forecast]) -> list[Forecast]:
    """Returns the first forecast of each unbroken run of warnings."""
    return [next(run) for warned, run in groupby(forecasts, lambda forecast: forecast.warned) if warned]


def chance_of(log_odds: Floats) -> Floats:
    """Returns the logistic function of the log-odds, in a form that cannot overflow."""
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
