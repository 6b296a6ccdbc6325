"""Fits the stand-in to the outputs of the P.1203 trees on generated sessions.

    python -m scripts.fit_standin FOREST_FOLDER

A wide net is fitted and then pruned to the budget: many units with few inputs each follow trees
better than few units with all inputs. Errors are reported on further generated sessions.
The result goes to scoring/p1203/standin.json. After a new fit, raise the version in STANDIN_NAME.
The symbols F, W, b, v and c are those of `scoring.p1203.standin.StandIn`.
"""

import argparse
import json
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from scoring.p1203.forest import read_forest
from scoring.p1203.integration import FEATURE_COUNT, integrate
from scoring.p1203.sampling import sample_document, score_seconds
from scoring.p1203.series import Floats
from scoring.p1203.standin import COEFFICIENTS, HALF_POINTS, STALL_LENGTH_FEATURES, StandIn, bounded_inputs
from scripts.standin_sessions import generate

# The stand-in may have 300 coefficients, of which the half points are some.
BUDGET = 300 - len(HALF_POINTS)
UNITS = 56
SHARE_OF_O46 = 0.98117059 * 0.25  # how much of an error in F reaches the MOS
# The loss is e^2 (1 + (e / LARGE_ERROR)^2) for an error e in F: the worst case matters too.
LARGE_ERROR = 0.3
RIDGE = 2e-7  # keeps the units from sharpening into steps
_SESSIONS_PER_CHUNK = 200
_ROWS_PER_CHUNK = 500
_MAX_DAMPING = 1e6


def required_signs() -> Floats:
    """Returns the sign that each coefficient needs so that a longer stall never raises F, or 0 for any."""
    rows = np.zeros((UNITS, FEATURE_COUNT + 2))
    rows[:, STALL_LENGTH_FEATURES] = -1
    rows[:, -1] = 1
    return np.append(rows, 0)


SIGNS = required_signs()


@dataclass(frozen=True)
class Net:
    """The stand-in while it is being fitted and pruned.

    Attributes:
        parameters: A flat array with (W, b, v) for each unit, and then c. A coefficient with a required
            sign is that sign times the softplus of its parameter, and any other is its parameter.
        kept: Which parameters have not been pruned.
    """

    parameters: Floats
    kept: NDArray[np.bool_]

    def coefficients(self) -> Floats:
        values = np.where(SIGNS == 0, self.parameters, SIGNS * np.logaddexp(0, self.parameters))
        return np.where(self.kept, values, 0.0)

    def derivatives(self) -> Floats:
        """Returns the derivative of each kept coefficient with respect to its parameter."""
        return np.where(SIGNS == 0, 1, SIGNS * (1 + np.tanh(self.parameters / 2)) / 2)[self.kept]

    def moved(self, step: NDArray[np.floating]) -> "Net":
        """Returns the net with `step` added to its kept parameters."""
        parameters = self.parameters.copy()
        parameters[self.kept] += step
        return replace(self, parameters=parameters)

    def standin(self) -> StandIn:
        values = self.coefficients()
        rows = values[:-1].reshape(UNITS, -1)
        return StandIn(rows[:, :-2], rows[:, -2], rows[:, -1], float(values[-1]))

    def forward(self, inputs: Floats) -> tuple[Floats, Floats]:
        """Returns the units' values and F. Its matrix product is faster than `StandIn.predict`."""
        net = self.standin()
        units = np.tanh(net.biases + inputs @ net.weights.T)
        return units, 3 + 2 * np.tanh(net.output_bias + units @ net.output_weights)


def generated_features(count: int, random: Random) -> Floats:
    """Generates `count` sessions, and returns the trees' 14 features for each."""
    chunks = []
    for done in range(0, count, _SESSIONS_PER_CHUNK):
        sessions = [sample_document(generate(random)) for _ in range(min(_SESSIONS_PER_CHUNK, count - done))]
        chunks.append(integrate(score_seconds(sessions)).features)
    return np.concatenate(chunks)


def loss(net: Net, inputs: Floats, targets: Floats) -> float:
    """Returns the mean loss described at LARGE_ERROR, plus the ridge penalty."""
    errors = net.forward(inputs)[1] - targets
    ridge = RIDGE * np.sum(net.parameters[net.kept] ** 2)
    return float(np.mean(errors**2 * (1 + (errors / LARGE_ERROR) ** 2)) + ridge)


def gauss_newton(net: Net, inputs: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Returns half the gradient and half the approximate Hessian of the loss, for the kept parameters."""
    gradient, hessian = RIDGE * net.parameters[net.kept], RIDGE * np.eye(net.kept.sum())
    for start in range(0, len(inputs), _ROWS_PER_CHUNK):
        rows = slice(start, start + _ROWS_PER_CHUNK)
        units, predictions = net.forward(inputs[rows])
        errors = predictions - targets[rows]
        jacobian = jacobian_of(net, inputs[rows], units, predictions)
        # With s = (e / LARGE_ERROR)^2, half the loss has the derivatives e (1 + 2 s) and 1 + 6 s.
        size = (errors / LARGE_ERROR) ** 2
        gradient += jacobian.T @ (errors * (1 + 2 * size)) / len(inputs)
        jacobian *= np.sqrt(1 + 6 * size)[:, None]
        hessian += jacobian.T @ jacobian / len(inputs)
    return gradient, hessian


def jacobian_of(net: Net, inputs: Floats, units: Floats, predictions: Floats) -> Floats:
    """Returns the derivative of F with respect to each kept parameter, with a row for each input."""
    by_c = 2 * (1 - ((predictions[:, None] - 3) / 2) ** 2)
    by_b = by_c * net.standin().output_weights * (1 - units**2)
    by_v = by_c * units
    # Each kept parameter but c belongs to a unit, and has a column in that unit's (W, b, v).
    unit, column = np.divmod(np.flatnonzero(net.kept[:-1]), FEATURE_COUNT + 2)
    is_v = column > FEATURE_COUNT
    by_b_or_v = np.hstack([by_b, by_v])[:, np.where(is_v, UNITS + unit, unit)]
    # The derivative by a W is that by its unit's b, times the input.
    input_or_one = np.hstack([inputs, np.ones((len(inputs), 2))])[:, column]
    return np.hstack([by_b_or_v * input_or_one, by_c]) * net.derivatives()


def fit(net: Net, inputs: Floats, targets: Floats, steps: int, damping: float = 1e-4) -> Net:
    """Lowers the loss by steps of Levenberg-Marquardt."""
    for _ in range(steps):
        gradient, hessian = gauss_newton(net, inputs, targets)
        current = loss(net, inputs, targets)
        while damping < _MAX_DAMPING:
            trial = net.moved(-np.linalg.solve(hessian + damping * np.eye(len(gradient)), gradient))
            if loss(trial, inputs, targets) < current:
                net, damping = trial, damping / 3
                break
            damping *= 3
    return net


def prune(net: Net, inputs: Floats, targets: Floats, count: int) -> Net:
    """Drops the `count` coefficients whose loss the others can best make up for (Optimal Brain Surgeon)."""
    hessian = gauss_newton(net, inputs, targets)[1]
    inverse = np.linalg.inv(hessian + 10 * RIDGE * np.eye(len(hessian)))
    for _ in range(count):
        distance_to_zero = net.coefficients()[net.kept] / net.derivatives()
        drop = int(np.argmin((distance_to_zero**2 / inverse.diagonal())[:-1]))  # c always stays
        direction = inverse[drop] / inverse[drop, drop]
        kept = net.kept.copy()
        kept[np.flatnonzero(kept)[drop]] = False
        net = replace(net.moved(-distance_to_zero[drop] * direction), kept=kept)
        inverse = np.delete(np.delete(inverse - np.outer(direction, inverse[drop]), drop, 0), drop, 1)
    return net


def write(standin: StandIn, path: Path) -> None:
    """Writes the coefficients that are not 0 as JSON, with a line for each unit."""
    units = []
    for weights, bias, output_weight in zip(
        standin.weights.tolist(), standin.biases.tolist(), standin.output_weights.tolist(), strict=True
    ):
        if not output_weight:
            continue
        unit: dict[str, object] = {
            "weights": {feature: round(weight, 6) for feature, weight in enumerate(weights) if weight}
        }
        if bias:
            unit["bias"] = round(bias, 6)
        unit["output_weight"] = round(output_weight, 6)
        units.append(unit)
    lines = ",\n  ".join(map(json.dumps, units))
    path.write_text(f'{{\n "output_bias": {standin.output_bias:.6f},\n "units": [\n  {lines}\n ]\n}}\n')


def main() -> None:
    """Fits and prunes a net, printing its errors as it shrinks, and writes the result."""
    parser = argparse.ArgumentParser(description="Fit the stand-in to the outputs of the P.1203 trees.")
    parser.add_argument("forest", type=Path, help="the folder of tree1.csv to tree20.csv")
    parser.add_argument("--out", type=Path, default=COEFFICIENTS)
    parser.add_argument("--seed", type=int, default=1203)
    parser.add_argument("--sessions", type=int, default=40_000)
    options = parser.parse_args()

    forest, random = read_forest(options.forest), Random(options.seed)
    training = generated_features(options.sessions, random)
    validation = generated_features(options.sessions // 4, random)
    inputs, targets = bounded_inputs(training), forest.predict(training)

    def report(net: Net) -> None:
        errors = np.abs(net.standin().predict(validation) - forest.predict(validation)) * SHARE_OF_O46
        print(
            f"{net.kept.sum() + len(HALF_POINTS)} coefficients: O.46 RMSE {np.sqrt(np.mean(errors**2)):.4f},"
            f" 99.9th percentile {np.percentile(errors, 99.9):.3f}, worst {errors.max():.3f}",
            flush=True,
        )

    # Half of the data is enough to choose the coefficients; all of it sets their values.
    half = inputs[::2], targets[::2]
    start = np.random.default_rng(options.seed).normal(0, 0.5, len(SIGNS)) - 3 * np.abs(SIGNS)
    net = fit(Net(start, np.ones(len(SIGNS), dtype=bool)), *half, steps=50, damping=0.1)
    while (excess := int(net.kept.sum()) - BUDGET) > 0:
        report(net)
        net = fit(prune(net, *half, count=min(excess, 6 + excess // 7)), *half, steps=6)
    net = fit(net, inputs, targets, steps=60)
    report(net)
    write(net.standin(), options.out)


if __name__ == "__main__":
    main()
