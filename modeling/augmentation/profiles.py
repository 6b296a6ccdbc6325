"""Viewer profiles, from a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from modeling.arrays import Floats
from modeling.data.dataset import HUNDRED, Scale
from storage.errors import RequestError

BUNDLED = Path(__file__).with_name("profiles.toml")
MAX_BYTES = 100_000
MAX_PROFILES = 20

Coefficient = Annotated[float, Field(strict=True, ge=-5, le=5)]


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    base: Coefficient = 1
    rebuffering: Coefficient = 0
    quality: Coefficient = 0
    variance: Coefficient = 0
    smoothness: Coefficient = 0
    compression: Coefficient = 0

    def multiplier(self, factors: pd.DataFrame) -> Floats:
        terms = factors.assign(base=1.0, smoothness=1 - factors["variance"].clip(upper=1))
        return (terms @ pd.Series(self.model_dump())).to_numpy(float)

    def scores(self, mos: Floats, scale: Scale, factors: pd.DataFrame, noise: Floats | float = 0) -> Floats:
        """What such a viewer would give. `noise` is in points of 0 to 100."""
        scores = scale.converted(mos, HUNDRED) * self.multiplier(factors) + noise
        return HUNDRED.converted(scores.clip(0, 100), scale)


def read_profiles(file: Path = BUNDLED) -> dict[str, Profile]:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it has over {MAX_BYTES:,} bytes")
        tables = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        if not 1 <= len(tables) <= MAX_PROFILES:
            raise ValueError(f"it must have 1 to {MAX_PROFILES} tables")
        return TypeAdapter(dict[str, Profile]).validate_python(tables)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        cause = f"{where}: {first['msg']}. The keys are {', '.join(Profile.model_fields)}"
    except (OSError, ValueError, RecursionError) as error:
        cause = str(getattr(error, "strerror", None) or error)
    raise RequestError(f"the profiles in {file} cannot be used: {cause}")
