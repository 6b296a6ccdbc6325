"""Defines a viewer profile, and reads profiles from a TOML file."""

from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from modeling.arrays import Floats
from modeling.data.dataset import HUNDRED, Scale
from storage.files.reading import explain_errors, load_toml
from storage.files.validation import describe_first_error

BUNDLED = Path(__file__).with_name("profiles.toml")
MAX_BYTES = 100_000
MAX_PROFILES = 20

Coefficient = Annotated[float, Field(strict=True, ge=-5, le=5)]


class Profile(BaseModel):
    """An invented kind of viewer, whose score is the MOS times (base + Σ coefficient * impact factor).

    Each field but `base` is the coefficient of the factor of that name. Smoothness is 1 - variance.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    base: Coefficient = 1
    rebuffering: Coefficient = 0
    quality: Coefficient = 0
    variance: Coefficient = 0
    smoothness: Coefficient = 0
    compression: Coefficient = 0

    def multiplier(self, factors: pd.DataFrame) -> Floats:
        """Returns what the MOS of each row of impact factors is multiplied by."""
        terms = factors.assign(base=1.0, smoothness=1 - factors["variance"].clip(upper=1))
        return (terms @ pd.Series(self.model_dump())).to_numpy(float)

    def scores(self, mos: Floats, scale: Scale, factors: pd.DataFrame, noise: Floats | float = 0) -> Floats:
        """Returns the scores that such a viewer would give, on `scale`. `noise` is in points of 0 to 100."""
        scores = scale.converted(mos, HUNDRED) * self.multiplier(factors) + noise
        return HUNDRED.converted(scores.clip(0, 100), scale)


def read_profiles(file: Path = BUNDLED) -> dict[str, Profile]:
    """Reads the profiles in a file, by name. Any fault raises an InputError that names the file."""
    with explain_errors(f"the profiles in {file}"):
        tables = load_toml(file, MAX_BYTES)
        if not 1 <= len(tables) <= MAX_PROFILES:
            raise ValueError(f"it must have 1 to {MAX_PROFILES} tables")
        try:
            return TypeAdapter(dict[str, Profile]).validate_python(tables)
        except ValidationError as error:
            raise ValueError(
                f"{describe_first_error(error)}. The keys are {', '.join(Profile.model_fields)}"
            ) from None
