"""Makes a saved model's card: the metadata that says what the model learned from."""

from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from modeling.arrays import Floats
from scoring.learned.files import Feature, ModelCard

# If fewer training rows lack a feature, a model has not learned what a missing value means.
MIN_MISSING_ROWS = 20
# The unit that the last word of a feature's name stands for.
_UNITS = {
    "kbps": "kbit/s",
    "ms": "ms",
    "s": "s",
    "pct": "%",
    "px": "pixels",
    "fps": "frames/s",
    "bytes": "bytes",
}


def numeric_feature(name: str, values: Floats) -> Feature:
    """Describes a numeric feature by its training values, in which NaN is missing."""
    known = values[~np.isnan(values)]
    minimum, maximum = (known.min(), known.max()) if len(known) else (None, None)
    unit = _UNITS.get(name.rpartition("_")[2])
    missing = len(values) - len(known)
    return Feature(name=name, unit=unit, least=minimum, greatest=maximum, gaps=missing >= MIN_MISSING_ROWS)


def make_card(**fields: Any) -> ModelCard:
    """Returns a card with these fields, stamped with the time and with qoelab's version."""
    return ModelCard(made_at=datetime.now(UTC).replace(microsecond=0), qoelab=version("qoelab"), **fields)
