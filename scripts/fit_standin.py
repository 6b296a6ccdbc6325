"""Fits the stand-in to the outputs of the P.1203 trees on generated sessions.

    python -m scripts.fit_standin FOREST_FOLDER

A wide net is fitted and then pruned to the budget: many units with few inputs each follow trees
better than few units with all inputs. Errors are reported on further generated sessions.
The result goes to scoring/p1203/standin.json. After a new fit, raise the version in STANDIN_NAME.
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
from scoring.p1203.series import Floats
from scoring.p1203.standin import COEFFICIENTS, HALF_POINTS, STALL_LENGTH_FEATURES, StandIn, bounded_inputs
from scoring.p1203.timeline import prepare, timelines
from scripts.standin_sessions import generate

BUDGET = 300 - len(HALF_POINTS)
UNITS = 56
SHARE_OF_O46 = 0.98117059 * 0.25
# The loss is e^2 (1 + (e / LARGE_ERROR)^2) for an error e in F: the worst case matters too.
LARGE_ERROR = 0.3
RIDGE = 2e-7  # keeps the units from sharpening into steps


def required_signs() -> Floats:
    """The sign that each coefficient must have, or 0, so that a longer stall never raises F."""
    rows = np.zeros((UNITS, FEATURE_COUNT + 2))
    rows[:, STALL_LENGTH_FEATURES], rows[:, -1] = -1, 1
    return np.append(rows, 0)


SIGNS = required_signs()


@dataclass(frozen=True)
class Net:
    """A row (W, b, v) for each unit and then c. A coefficient with a required sign is a softplus."""

    parameters: Floats
    kept: NDArray[np.bool_]

    def coefficients(self) -> Floats:
        values = np.where(SIGNS == 0, self.parameters, SIGNS * np.logaddexp(0, self.parameters))
        return np.where(self.kept, values, 0.0)

    def slopes(self) -> Floats:
        """Of each kept coefficient by its parameter."""
        return np.where(SIGNS == 0, 1, SIGNS * (1 + np.tanh(self.parameters / 2)) / 2)[self.kept]

    def moved(self, step: NDArray[np.floating]) -> "Net":
        parameters = self.parameters.copy()
        parameters[self.kept] += step
        return replace(self, parameters=parameters)

    def standin(self) -> StandIn:
        values = self.coefficients()
        rows = values[:-1].reshape(UNITS, -1)
        return StandIn(rows[:, :-2], rows[:, -2], rows[:, -1], float(values[-1]))

    def forward(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The units' values and F, by a matrix product: faster than StandIn.predict."""
        net = self.standin()
        units = np.tanh(net.biases + inputs @ net.weights.T)
        return units, 3 + 2 * np.tanh(net.output_bias + units @ net.output_weights)


def generated_features(count: int, random: Random) -> Floats:
    chunks = []
    for done in range(0, count, 200):
        sessions = [prepare(generate(random)) for _ in range(min(200, count - done))]
        chunks.append(integrate(timelines(sessions)).features)
    return np.concatenate(chunks)


def loss(net: Net, inputs: Floats, targets: Floats) -> float:
    errors = net.forward(inputs)[1] - targets
    ridge = RIDGE * np.sum(net.parameters[net.kept] ** 2)
    return float(np.mean(errors**2 * (1 + (errors / LARGE_ERROR) ** 2)) + ridge)


def gauss_newton(net: Net, inputs: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Half the gradient and half the approximate Hessian of the loss, for the kept parameters."""
    gradient, hessian = RIDGE * net.parameters[net.kept], RIDGE * np.eye(net.kept.sum())
    unit, column = np.divmod(np.flatnonzero(net.kept[:-1]), FEATURE_COUNT + 2)
    for start in range(0, len(inputs), 500):
        x = inputs[start : start + 500]
        units, predictions = net.forward(x)
        errors = predictions - targets[start : start + 500]
        # F's derivative is inner x for a W, inner for a b, outer times the unit for a v, outer for c.
        outer = 2 * (1 - ((predictions[:, None] - 3) / 2) ** 2)
        inner = outer * net.standin().output_weights * (1 - units**2)
        factor = np.hstack([inner, outer * units])[:, unit + UNITS * (column > FEATURE_COUNT)]
        jacobian = np.hstack([factor * np.hstack([x, np.ones((len(x), 2))])[:, column], outer]) * net.slopes()
        size = (errors / LARGE_ERROR) ** 2
        gradient += jacobian.T @ (errors * (1 + 2 * size)) / len(inputs)
        jacobian *= np.sqrt(1 + 6 * size)[:, None]
        hessian += jacobian.T @ jacobian / len(inputs)
    return gradient, hessian


def fit(net: Net, inputs: Floats, targets: Floats, steps: int, damping: float = 1e-4) -> Net:
    """Levenberg-Marquardt."""
    for _ in range(steps):
        gradient, hessian = gauss_newton(net, inputs, targets)
        current = loss(net, inputs, targets)
        while damping < 1e6:
            trial = net.moved(-np.linalg.solve(hessian + damping * np.eye(len(gradient)), gradient))
            if loss(trial, inputs, targets) < current:
                net, damping = trial, damping / 3
                break
            damping *= 3
    return net


def prune(net: Net, inputs: Floats, targets: Floats, count: int) -> Net:
    """Optimal Brain Surgeon: drops the coefficients whose loss the others can best make up for."""
    hessian = gauss_newton(net, inputs, targets)[1]
    inverse = np.linalg.inv(hessian + 10 * RIDGE * np.eye(len(hessian)))
    for _ in range(count):
        to_zero = net.coefficients()[net.kept] / net.slopes()
        drop = int(np.argmin((to_zero**2 / inverse.diagonal())[:-1]))  # c always stays
        direction = inverse[drop] / inverse[drop, drop]
        kept = net.kept.copy()
        kept[np.flatnonzero(kept)[drop]] = False
        net = replace(net.moved(-to_zero[drop] * direction), kept=kept)
        inverse = np.delete(np.delete(inverse - np.outer(direction, inverse[drop]), drop, 0), drop, 1)
    return net


def write(net: StandIn, path: Path) -> None:
    units = [
        {
            "weights": {feature: round(w, 6) for feature, w in enumerate(weights) if w},
            **({"bias": round(bias, 6)} if bias else {}),
            "output_weight": round(output_weight, 6),
        }
        for weights, bias, output_weight in zip(
            net.weights.tolist(), net.biases.tolist(), net.output_weights.tolist(), strict=True
        )
        if output_weight
    ]
    lines = ",\n  ".join(map(json.dumps, units))
    path.write_text(f'{{\n "output_bias": {net.output_bias:.6f},\n "units": [\n  {lines}\n ]\n}}\n')


def main() -> None:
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
        sizes = np.abs(net.standin().predict(validation) - forest.predict(validation)) * SHARE_OF_O46
        print(
            f"{net.kept.sum() + len(HALF_POINTS)} coefficients: O.46 RMSE {np.sqrt(np.mean(sizes**2)):.4f},"
            f" 99.9th percentile {np.percentile(sizes, 99.9):.3f}, worst {sizes.max():.3f}",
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
