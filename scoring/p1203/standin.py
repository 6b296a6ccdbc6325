"""A small neural network that stands in for P.1203's decision trees, which qoelab may not ship.

scripts/fit_standin.py fits it to their outputs. `integration._forest_features` lists the features by index.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scoring.p1203.integration import FEATURE_COUNT
from scoring.p1203.series import Floats

COEFFICIENTS = Path(__file__).with_name("standin.json")

# For each feature that is a count or a time, the value that maps to the middle of the range from -1 to 1.
# The other features are scores, which are bounded already.
HALF_POINTS = {0: 2.0, 1: 12.0, 2: 0.03, 3: 0.15, 4: 50.0, 13: 100.0}
STALL_LENGTH_FEATURES = [1, 3]


def bounded_inputs(features: Floats) -> Floats:
    """Maps the features to the range from -1 to 1. Counts and times level off, as they do in a tree."""
    inputs = (features - 3) / 2
    unbounded, half = features[:, list(HALF_POINTS)], np.array(list(HALF_POINTS.values()))
    inputs[:, list(HALF_POINTS)] = (unbounded - half) / (unbounded + half)
    return inputs


@dataclass(frozen=True)
class StandIn:
    """Computes F = 3 + 2 tanh(c + v . tanh(b + W x)) for the bounded inputs x, so F lies between 1 and 5.

    No v is negative and no W of a stall length is positive, so a longer stall never raises F.
    """

    weights: Floats  # W, a row per unit; most entries are 0
    biases: Floats  # b
    output_weights: Floats  # v
    output_bias: float  # c

    def predict(self, features: Floats) -> Floats:
        """Returns F for each row of features."""
        # Unlike a matrix product, these sums round the same way whatever the batch's size.
        units = np.tanh(self.biases + (bounded_inputs(features)[:, np.newaxis] * self.weights).sum(axis=2))
        prediction: Floats = 3 + 2 * np.tanh(self.output_bias + (units * self.output_weights).sum(axis=1))
        return prediction


def read_standin() -> StandIn:
    """Reads the bundled coefficients. The file lists only those that are not 0."""
    stored = json.loads(COEFFICIENTS.read_bytes())
    units = stored["units"]
    weights = [[unit["weights"].get(str(index), 0.0) for index in range(FEATURE_COUNT)] for unit in units]
    return StandIn(
        weights=np.array(weights),
        biases=np.array([unit.get("bias", 0.0) for unit in units]),
        output_weights=np.array([unit["output_weight"] for unit in units]),
        output_bias=stored["output_bias"],
    )
