"""Adapts predictions to one viewer, from ratings that they gave.

In shares of the scale, rating = p + a + b (p - 1/2) + noise, where p is the prediction for anyone. The prior
on a, b and the noise is normal-inverse-gamma, so a new rating follows Student's t.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from modeling.arrays import Floats
from modeling.data.dataset import Scale

# How iQoE's even-numbered viewers differ. benchmarks/prediction.py checks the intervals on the others.
_NOISE, _OFFSET, _SLOPE = 0.14, 0.12, 0.48
# The noise counts as much as this many ratings.
_PRIOR_RATINGS = 6
_SHARES = Scale(0, 1)


@dataclass(frozen=True, eq=False)
class Viewer:
    scale: Scale
    line: Floats
    spread: Floats
    noise: float
    degrees: int

    @classmethod
    def from_ratings(cls, predicted: Floats, ratings: Floats, scale: Scale) -> Self:
        shares = scale.converted(predicted, _SHARES)
        basis, errors = _basis(shares), scale.converted(ratings, _SHARES) - shares
        spread = np.linalg.inv(np.diag([(_NOISE / _OFFSET) ** 2, (_NOISE / _SLOPE) ** 2]) + basis.T @ basis)
        line, degrees = spread @ basis.T @ errors, _PRIOR_RATINGS + len(ratings)
        noise = np.sqrt((_PRIOR_RATINGS * _NOISE**2 + errors @ (errors - basis @ line)) / degrees)
        return cls(scale, line, spread.astype(float), float(noise), degrees)

    @property
    def slope(self) -> float:
        return float(1 + self.line[1])

    def around(self, predicted: Floats) -> tuple[Floats, Floats, Floats]:
        """Their rating, and its 90% interval."""
        shares = self.scale.converted(predicted, _SHARES)
        basis = _basis(shares)
        own = shares + basis @ self.line
        margin = (
            stdtrit(self.degrees, 0.95) * self.noise * np.sqrt(1 + (basis @ self.spread * basis).sum(axis=1))
        )
        mos, low, high = (
            _SHARES.converted((own + side * margin).clip(0, 1), self.scale) for side in (0, -1, 1)
        )
        return mos, low, high


def _basis(shares: Floats) -> Floats:
    return np.column_stack([np.ones(len(shares)), shares - 0.5])
