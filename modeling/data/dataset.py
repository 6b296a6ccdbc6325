"""Labelled sessions, ready to learn from."""

import hashlib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from modeling.arrays import Floats, Integers

LEAST_ROWS = 50
LEAST_DISTINCT = 10  # sessions, each of which may be rated many times
LEAST_GROUPS = 3


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def converted(self, scores: Floats, other: "Scale") -> Floats:
        return other.low + (scores - self.low) * (other.high - other.low) / (self.high - self.low)

    def classes(self, scores: Floats) -> Integers:
        """The score from 1 to 5, rounded with halves up."""
        return np.floor(self.converted(scores, FIVE_POINT) + 0.5).clip(1, 5).astype(np.int64)

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


FIVE_POINT = Scale(1, 5)
HUNDRED = Scale(0, 100)


@dataclass(frozen=True, eq=False)
class Grouping:
    """The user's `column` whose rows count as one session, and the `sessions` that there are without it."""

    column: str
    sessions: Integers


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """Every frame and array has a row for each label.

    `features` are the data's own, which the papers' models get. We work out the `derived` ones for ours.
    `groups` always has `session`, which copies share; `content`, `viewer` and `time` (a rank) where known.
    `paper_ids` are the ids that the second paper's protocol takes for features, and no other does.
    `p1203` is that model's MOS, where viewers gave the labels. `factors` are what augmentation needs.
    `left_out` gives the reason for each column that is no feature.
    """

    name: str
    mos: Floats
    scale: Scale
    features: pd.DataFrame
    groups: dict[str, Integers]
    label: str = "mos"
    grouping: Grouping | None = None
    derived: pd.DataFrame | None = None
    paper_ids: pd.DataFrame | None = None
    p1203: Floats | None = None
    factors: pd.DataFrame | None = None
    network: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def all_features(self) -> pd.DataFrame:
        return pd.concat([self.features, self.derived], axis=1)

    @property
    def sessions(self) -> int:
        return len(np.unique(self.groups["session"]))

    def digest(self) -> str:
        """Of what is learned from, so that the file's format does not change it."""
        table = pd.concat([self.all_features, pd.Series(self.mos), pd.DataFrame(self.groups)], axis=1)
        rows = pd.util.hash_pandas_object(table.round(9), index=False).to_numpy()
        return hashlib.sha256(" ".join(self.all_features.columns).encode() + rows.tobytes()).hexdigest()
