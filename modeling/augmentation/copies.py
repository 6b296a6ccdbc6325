"""Makes the augmented rows: a copy of each session for each profile, which is an invented kind of viewer.

The copies' scores are synthetic, so they are kept in memory and never stored.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from modeling.augmentation.profiles import Profile
from modeling.data.dataset import Dataset
from storage.errors import InputError

NOISE = 2.0  # the standard deviation of the noise on a copy's score, in points of the scale from 0 to 100


def augment(
    data: Dataset, profiles: Mapping[str, Profile], *, seed: int, noise: float = NOISE
) -> pd.DataFrame:
    """Returns a table with a copy of each row of the data for each profile, with a row's copies adjacent.

    Its columns are `row` (the index in the data), `profile`, `mos` (on the data's scale) and `synthetic`.

    Raises:
        InputError: The data has no impact factors.
    """
    if data.factors is None:
        raise InputError(f"{data.name} has no stalls and quality over time, which augmentation needs")
    noises = np.random.default_rng(seed).normal(0, noise, (len(data.mos), len(profiles)))
    scores = np.column_stack(
        [
            profile.scores(data.mos, data.scale, data.factors, profile_noise)
            for profile, profile_noise in zip(profiles.values(), noises.T, strict=True)
        ]
    )
    return pd.DataFrame(
        {
            "row": np.repeat(np.arange(len(scores)), len(profiles)),
            "profile": list(profiles) * len(scores),
            "mos": scores.ravel(),
            "synthetic": True,
        }
    )
