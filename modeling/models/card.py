"""Describes what a saved model learned from."""

from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from modeling.arrays import Floats
from scoring.learned.files import Card, Feature

# With fewer, a model has not learned what a gap means.
LEAST_GAPS = 20
_UNITS = {
    "kbps": "kbit/s",
    "ms": "ms",
    "s": "s",
    "pct": "%",
    "px": "pixels",
    "fps": "frames/s",
    "bytes": "bytes",
}


def number_feature(name: str, values: Floats) -> Feature:
    known = values[~np.isnan(values)]
    least, greatest = (known.min(), known.max()) if len(known) else (None, None)
    unit = _UNITS.get(name.rpartition("_")[2])
    return Feature(
        name=name, unit=unit, least=least, greatest=greatest, gaps=len(values) - len(known) >= LEAST_GAPS
    )


def make_card(**facts: Any) -> Card:
    return Card(made_at=datetime.now(UTC).replace(microsecond=0), qoelab=version("qoelab"), **facts)
