"""Fits the stand-in to the outputs of the P.1203 trees on generated sessions.

    python -m scripts.fit_standin FOREST_FOLDER

Several starts are fitted, and the one that does best on further generated sessions is written to
scoring/p1203/standin.json. After a new fit, raise the version in STANDIN_NAME.
"""

import argparse
import json
from pathlib import Path
from random import Random

import numpy as np

from scoring.p1203.forest import read_forest
from scoring.p1203.integration import FEATURE_COUNT, integrate
from scoring.p1203.series import Floats
from scoring.p1203.standin import COEFFICIENTS, HALF_POINTS, STALL_LENGTH_FEATURES, StandIn, bounded_inputs
from scoring.p1203.timeline import prepare, timelines
from scripts.standin_sessions import generate

UNITS = 18
SHARE_OF_O46 = 0.98117059 * 0.25
# The loss is e^2 (1 + (e / LARGE_ERROR)^2) for an error e in F: the worst case matters too.
LARGE_ERROR = 0.3
RIDGE = 2e-7


def generated_features(count: int, random: Random) -> Floats:
    chunks = []
    for done in range(0, count, 200):
        sessions = [prepare(generate(random)) for _ in range(min(200, count - done))]
        chunks.append(integrate(timelines(sessions)).features)
    return np.concatenate(chunks)


def required_signs() -> Floats:
    """The sign that each coefficient must have, or 0, so that a longer stall never raises F."""
    rows = np.zeros((UNITS, FEATURE_COUNT + 2))
    rows[:, STALL_LENGTH_FEATURES], rows[:, -1] = -1, 1
    return np.append(rows, 0)


SIGNS = required_signs()


def coefficients(parameters: Floats) -> tuple[Floats, Floats]:
    """The coefficients and their derivatives. One with a required sign is its parameter's softplus."""
    values = np.where(SIGNS == 0, parameters, SIGNS * np.logaddexp(0, parameters))
    return values, np.where(SIGNS == 0, 1, SIGNS * (1 + np.tanh(parameters / 2)) / 2)


def unpack(parameters: Floats) -> StandIn:
    """The coefficients are a row (W, b, v) for each unit, and then c."""
    values, _ = coefficients(parameters)
    rows = values[:-1].reshape(UNITS, -1)
    return StandIn(rows[:, :-2], rows[:, -2], rows[:, -1], float(values[-1]))


def forward(parameters: Floats, inputs: Floats) -> tuple[Floats, Floats]:
    """The units' values and F, by a matrix product: faster than StandIn.predict."""
    net = unpack(parameters)
    units = np.tanh(net.biases + inputs @ net.weights.T)
    return units, 3 + 2 * np.tanh(net.output_bias + units @ net.output_weights)


def loss(errors: Floats) -> float:
    return float(np.mean(errors**2 * (1 + (errors / LARGE_ERROR) ** 2)))


def gauss_newton(parameters: Floats, inputs: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Half the gradient and half the approximate Hessian of the loss with its ridge."""
    gradient, hessian = RIDGE * parameters, RIDGE * np.eye(len(parameters))
    for start in range(0, len(inputs), 1000):
        x = inputs[start : start + 1000]
        units, predictions = forward(parameters, x)
        errors = predictions - targets[start : start + 1000]
        outer = 2 * (1 - ((predictions[:, None] - 3) / 2) ** 2)
        inner = outer * unpack(parameters).output_weights * (1 - units**2)
        per_unit = np.dstack([inner[:, :, None] * x[:, None, :], inner, outer * units])
        jacobian = np.hstack([per_unit.reshape(len(x), -1), outer]) * coefficients(parameters)[1]
        size = (errors / LARGE_ERROR) ** 2
        gradient += jacobian.T @ (errors * (1 + 2 * size)) / len(inputs)
        jacobian *= np.sqrt(1 + 6 * size)[:, None]
        hessian += jacobian.T @ jacobian / len(inputs)
    return gradient, hessian


def fit(inputs: Floats, targets: Floats, parameters: Floats, steps: int) -> Floats:
    """Levenberg-Marquardt."""

    def objective(candidate: Floats) -> float:
        return loss(forward(candidate, inputs)[1] - targets) + RIDGE * float(candidate @ candidate)

    damping = 0.1
    for _ in range(steps):
        gradient, hessian = gauss_newton(parameters, inputs, targets)
        current = objective(parameters)
        while damping < 1e6:
            trial = parameters - np.linalg.solve(hessian + damping * np.eye(len(parameters)), gradient)
            if objective(trial) < current:
                parameters, damping = trial, damping / 3
                break
            damping *= 3
    return parameters


def report(label: str, errors: Floats) -> None:
    sizes = np.abs(errors) * SHARE_OF_O46
    rmse, rare = np.sqrt(np.mean(sizes**2)), np.percentile(sizes, 99.9)
    print(f"{label}: O.46 RMSE {rmse:.4f}, 99.9th percentile {rare:.3f}, worst {sizes.max():.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the stand-in to the outputs of the P.1203 trees.")
    parser.add_argument("forest", type=Path, help="the folder of tree1.csv to tree20.csv")
    parser.add_argument("--out", type=Path, default=COEFFICIENTS)
    parser.add_argument("--seed", type=int, default=1203)
    parser.add_argument("--sessions", type=int, default=40_000)
    parser.add_argument("--starts", type=int, default=4)
    parser.add_argument("--steps", type=int, default=120)
    options = parser.parse_args()

    forest, random = read_forest(options.forest), Random(options.seed)
    training = generated_features(options.sessions, random)
    validation = generated_features(options.sessions // 4, random)
    inputs, targets = bounded_inputs(training), forest.predict(training)

    def validation_errors(parameters: Floats) -> Floats:
        return unpack(parameters).predict(validation) - forest.predict(validation)

    # Starts compete on a quarter of the data; only the winner is worth fitting on all of it.
    generator, quarter = np.random.default_rng(options.seed), options.sessions // 4
    candidates = []
    for number in range(1, options.starts + 1):
        start = generator.normal(0, 0.3, len(SIGNS)) - 2 * np.abs(SIGNS)
        candidates.append(fit(inputs[:quarter], targets[:quarter], start, options.steps))
        report(f"start {number}", validation_errors(candidates[-1]))
    winner = min(candidates, key=lambda candidate: loss(validation_errors(candidate)))
    parameters = fit(inputs, targets, winner, options.steps)
    report(f"final, {len(parameters) + len(HALF_POINTS)} coefficients", validation_errors(parameters))

    fields = [
        f' "{key}": {json.dumps(np.round(value, 6).tolist())}'
        for key, value in vars(unpack(parameters)).items()
    ]
    options.out.write_text("{\n" + ",\n".join(fields).replace("], [", "],\n  [") + "\n}\n")


if __name__ == "__main__":
    main()
