"""Answers instances without a language model, as baselines.

An instance is a question about one held-out data point of a record (a relationship between QoS and QoE). The
query is the side of that point that is shown, QoS or QoE, and the history is the record's other points. Each
baseline sees what a language model sees: the record, the history and the query.
"""

from collections.abc import Callable, Sequence

import numpy as np

from modeling.arrays import Floats
from modeling.literature.curve import Curve, NoPredictionError, curve_of
from modeling.literature.solving import grid_over
from modeling.literature.tuning.instances import Instance, ParameterValues
from storage.literature.record import as_number

# This is the L2 penalty, for standardised inputs. Without it the regression would overfit, because a history
# has hardly more points than inputs.
_RIDGE = 1.0


def nearest_point(instance: Instance) -> ParameterValues:
    """Answers with the point of the history whose inputs are nearest to the query."""
    return instance.history_targets[_index_of_nearest(instance.history_inputs, instance.query)]


def regression(instance: Instance) -> ParameterValues:
    """Answers by ridge regression on the history.

    A number is kept within the history's values. For a label, each class gets a regression of its own, and
    the class with the highest result wins.
    """
    inputs, query = _standardise(instance.history_inputs, instance.query)
    targets = instance.history_targets
    answer = {}
    for name in dict.fromkeys(name for target in targets for name in target):
        rows = [index for index, target in enumerate(targets) if name in target]
        texts = [targets[index][name] for index in rows]
        weights = _ridge_weights(inputs[rows], query)
        numbers = _as_numbers(texts)
        if numbers is None:
            answer[name] = max(texts, key=lambda label: weights[np.array(texts) == label].sum())
        else:
            answer[name] = f"{np.clip(weights @ numbers, numbers.min(), numbers.max()):.6g}"
    return answer


def equation(instance: Instance) -> ParameterValues:
    """Answers by solving the record's equation, or with nothing if that cannot be done.

    What the equation does not give, such as a label, is copied from the history's point that is nearest to
    the equation's result.
    """
    if not instance.record.is_equation:
        return {}
    try:
        curve = curve_of(instance.record)
        solve = _solve_forward if instance.target_side == "qoe" else _solve_reverse
        solved = {name: f"{value:.6g}" for name, value in solve(curve, instance).items()}
    except NoPredictionError:
        return {}
    targets = instance.history_targets
    return {**targets[_index_of_nearest(targets, solved)], **solved}


BASELINES: dict[str, Callable[[Instance], ParameterValues]] = {
    "nearest point": nearest_point,
    "regression": regression,
    "equation": equation,
}


def _ridge_weights(inputs: Floats, query: Floats) -> Floats:
    """Returns the weights w for which ridge regression on any outputs y predicts w @ y at the query."""
    centre = inputs.mean(axis=0)
    X = inputs - centre
    penalised_gram = X.T @ X + _RIDGE * np.eye(X.shape[1])
    return np.asarray(X @ np.linalg.solve(penalised_gram, query - centre) + 1 / len(inputs))


def _solve_forward(curve: Curve, instance: Instance) -> dict[str, float]:
    values = _as_numbers([instance.query.get(name, "") for name in curve.inputs])
    if values is None:
        raise NoPredictionError("the query lacks a number for an input")
    output = curve.evaluate(dict(zip(curve.inputs, values, strict=True)))
    if np.isnan(output):
        raise NoPredictionError("the equation is undefined at the query")
    return {curve.output: float(output)}


def _solve_reverse(curve: Curve, instance: Instance) -> dict[str, float]:
    """Solves for the parameter that moves the QoE most, with the others at their medians in the history."""
    target = as_number(instance.query.get(curve.output, ""))
    if target is None:
        raise NoPredictionError("the query lacks a number for the output")
    observed = {name: _observed_values(curve, instance, name) for name in curve.inputs}
    medians = {name: float(np.median(values)) for name, values in observed.items()}
    solutions, output_ranges = {}, {}
    for name, values in observed.items():
        grid = grid_over(name, *curve.ranges.get(name, (min(values), max(values))))
        outputs = np.ma.masked_invalid(curve.evaluate(medians | {name: grid}))
        if outputs.count():
            solutions[name] = float(grid[np.abs(outputs - target).argmin()])
            output_ranges[name] = outputs.max() - outputs.min()
    if not solutions:
        raise NoPredictionError("the equation is undefined throughout")
    strongest = max(solutions, key=lambda name: output_ranges[name])
    return medians | {strongest: solutions[strongest]}


def _observed_values(curve: Curve, instance: Instance, name: str) -> list[float]:
    """Returns a QoS parameter's values in the history, or else the two ends of its range."""
    numbers = (as_number(point.side("qos").get(name, "")) for point in instance.history)
    if values := [number for number in numbers if number is not None]:
        return values
    if name not in curve.ranges:
        raise NoPredictionError(f"nothing is known of {name}")
    return list(curve.ranges[name])


def _index_of_nearest(rows: Sequence[ParameterValues], query: ParameterValues) -> int:
    row_vectors, query_vector = _standardise(rows, query)
    return int(np.argmin(np.linalg.norm(row_vectors - query_vector, axis=1)))


def _standardise(rows: Sequence[ParameterValues], query: ParameterValues) -> tuple[Floats, Floats]:
    """Turns the rows and the query into vectors over the query's parameters.

    A number becomes its z-score among the rows. A label becomes 1 if it is the query's, and otherwise 0.
    """
    columns = [np.zeros(len(rows) + 1)]  # so that there is a column even if the query is empty
    for name, query_text in query.items():
        texts = [*(row.get(name, "") for row in rows), query_text]
        numbers = _as_numbers(texts)
        if numbers is None:
            columns.append((np.array(texts) == query_text).astype(float))
        else:
            spread = numbers[:-1].std() or np.inf  # a constant column becomes 0
            columns.append((numbers - numbers[:-1].mean()) / spread)
    vectors = np.array(columns).T
    return vectors[:-1], vectors[-1]


def _as_numbers(texts: Sequence[str]) -> Floats | None:
    """Returns the texts as numbers, or None if any of them is not one."""
    numbers = list(map(as_number, texts))
    return None if None in numbers else np.array(numbers, float)
