"""A smooth function of a link that a better link never lowers.

It is a sum of soft steps with weights that are not negative. Most are steps in a rate that TCP might reach:
a soft minimum of the capacity, Mathis's rate MSS / (RTT √loss), and a window over the RTT. The rest are in
the RTT. Each player, content and pair of them has small weights of its own on top of the shared ones.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from modeling.arrays import Floats, Integers
from scoring.cause import MATHIS_KILOBITS

# Times Mathis's rate, and a window in kilobits.
_LIMITS = tuple(product((0.7, 1.4), (150.0, 400.0, np.inf)))
_RATES_KBPS = np.geomspace(60, 30_000, 19)
_RTTS_MS = np.geomspace(20, 640, 6)
_STEP_WIDTH = 0.2
_STEPS = len(_LIMITS) * len(_RATES_KBPS) + len(_RTTS_MS)


@dataclass(frozen=True, eq=False)
class Surface:
    """A row of `weights` for each kind of session: a constant, then one for each step."""

    weights: Floats

    def at(self, links: Floats) -> Floats:
        """By link and kind."""
        return np.asarray(_steps(links) @ self.weights.T)


def fit_surface(
    links: Floats, kind: Integers, parts: Floats, y: Floats, *, ridge: float, odds: bool
) -> Surface:
    """`parts` says which sets of weights each kind adds up. With `odds`, the surface is y's log-odds."""
    steps, own = _steps(links), parts[kind]
    centre = np.r_[0, steps.mean(axis=0)[1:]]  # or the constant would have to undo every other change
    steps = steps - centre
    penalty = np.full((parts.shape[1], 1 + _STEPS), ridge)
    penalty[:, 0], penalty[0, 0] = ridge / 4, 1e-3

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(penalty.shape)
        value = (steps @ weights.T * own).sum(axis=1)
        misfit = (np.logaddexp(0, value) - y * value).sum() if odds else ((value - y) ** 2).sum() / 2
        slope = (expit(value) if odds else value) - y
        gradient = (own * slope[:, None]).T @ steps + penalty * weights
        return misfit + (penalty * weights**2).sum() / 2, gradient.ravel()

    least = np.zeros(penalty.shape)
    least[:, 0] = -np.inf
    start = np.zeros(penalty.size)
    start[0] = 0 if odds else y.mean()
    options = {"maxiter": 300, "ftol": 1e-6, "maxcor": 5}
    found = minimize(loss, start, method="L-BFGS-B", jac=True, bounds=Bounds(least.ravel()), options=options)
    weights = parts @ found.x.reshape(penalty.shape)
    weights[:, 0] -= weights @ centre
    return Surface(weights)


def _steps(links: Floats) -> Floats:
    kbps, rtt_s, loss = links[:, 0], links[:, 1] / 1000, links[:, 2] / 100
    steps = [np.ones((len(links), 1))]
    for times_mathis, window in _LIMITS:
        slowness = (
            (1 / kbps) ** 2 + (rtt_s / (times_mathis * MATHIS_KILOBITS)) ** 2 * loss + (rtt_s / window) ** 2
        )
        steps.append(expit((-np.log(slowness)[:, None] / 2 - np.log(_RATES_KBPS)) / _STEP_WIDTH))
    steps.append(expit((np.log(_RTTS_MS) - np.log(links[:, 1:2] + 1)) / (2 * _STEP_WIDTH)))
    return np.hstack(steps)
