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

from scoring.p1203.document import read_session
from scoring.p1203.forest import read_forest
from scoring.p1203.integration import FEATURE_COUNT, integrate
from scoring.p1203.series import Floats
from scoring.p1203.standin import COEFFICIENTS, HALF_POINTS, STALL_FEATURES, StandIn, bounded_inputs
from scoring.p1203.timeline import sample, timelines
from scripts.standin_sessions import generate

UNITS = 18
SHARE_OF_O46 = 0.98117059 * 0.25
# The loss is e^2 (1 + (e / LARGE_ERROR)^2) for an error e in F: the worst case matters too.
LARGE_ERROR = 0.3
RIDGE = 1e-6


def generated_features(count: int, random: Random) -> Floats:
    chunks = []
    for done in range(0, count, 200):
        sessions = [sample(read_session(generate(random))) for _ in range(min(200, count - done))]
        chunks.append(integrate(timelines(sessions)).features)
    return np.concatenate(chunks)


def unpack(parameters: Floats) -> StandIn:
    """The parameters are a row (W, b, v) for each unit, and then c."""
    rows = parameters[:-1].reshape(UNITS, -1)
    return StandIn(rows[:, :-2], rows[:, -2], rows[:, -1], float(parameters[-1]))


def signs() -> Floats:
    """The sign that each parameter must keep, or 0, so that a longer stall never raises F."""
    rows = np.zeros((UNITS, FEATURE_COUNT + 2))
    rows[:, STALL_FEATURES], rows[:, -1] = -1, 1
    return np.append(rows, 0)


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
        jacobian = np.hstack([per_unit.reshape(len(x), -1), outer])
        size = (errors / LARGE_ERROR) ** 2
        gradient += jacobian.T @ (errors * (1 + 2 * size)) / len(inputs)
        jacobian *= np.sqrt(1 + 6 * size)[:, None]
        hessian += jacobian.T @ jacobian / len(inputs)
    return gradient, hessian


def fit(inputs: Floats, targets: Floats, parameters: Floats, steps: int) -> Floats:
    """Levenberg-Marquardt, holding at 0 any parameter that pushes against its sign."""

    def objective(candidate: Floats) -> float:
        return loss(forward(candidate, inputs)[1] - targets) + RIDGE * float(candidate @ candidate)

    sign, damping = signs(), 0.1
    for _ in range(steps):
        gradient, hessian = gauss_newton(parameters, inputs, targets)
        free = ~((parameters == 0) & (sign * gradient > 0))
        current = objective(parameters)
        while damping < 1e6:
            trial = parameters.copy()
            system = hessian[np.ix_(free, free)] + damping * np.eye(free.sum())
            trial[free] -= np.linalg.solve(system, gradient[free])
            trial[sign * trial < 0] = 0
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
    parser.add_argument("--steps", type=int, default=80)
    options = parser.parse_args()

    forest, random = read_forest(options.forest), Random(options.seed)
    training = generated_features(options.sessions, random)
    validation = generated_features(options.sessions // 4, random)
    inputs, targets = bounded_inputs(training), forest.predict(training)

    def validation_errors(parameters: Floats) -> Floats:
        return unpack(parameters).predict(validation) - forest.predict(validation)

    # Starts compete on a quarter of the data; only the winner is worth fitting on all of it.
    generator, sign, quarter = np.random.default_rng(options.seed), signs(), options.sessions // 4
    candidates = []
    for number in range(1, options.starts + 1):
        start = generator.normal(0, 0.3, len(sign))
        start = np.where(sign == 0, start, sign * np.abs(start) / 2)
        candidates.append(fit(inputs[:quarter], targets[:quarter], start, options.steps))
        report(f"start {number}", validation_errors(candidates[-1]))
    winner = min(candidates, key=lambda candidate: loss(validation_errors(candidate)))
    parameters = fit(inputs, targets, winner, options.steps).round(5)
    report(f"final, {len(parameters) + len(HALF_POINTS)} coefficients", validation_errors(parameters))

    fields = [
        f' "{key}": {json.dumps(np.asarray(value).tolist())}'
        for key, value in vars(unpack(parameters)).items()
    ]
    options.out.write_text("{\n" + ",\n".join(fields).replace("], [", "],\n  [") + "\n}\n")


if __name__ == "__main__":
    main()
