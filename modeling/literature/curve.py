"""A record as a function from its QoS parameters to one QoE parameter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from modeling.arrays import Floats
from modeling.literature.equation import Equation, parse
from modeling.literature.notation import EquationError, symbol
from storage.errors import InputError
from storage.literature.record import Point, Record, as_number
from storage.tables.reader import column_name

COMPUTED_POINTS = 8
_ANY_RESULT = ("qoe", "q", "f", "g", "y")
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19)

Values = Mapping[str, Floats | float]


class UnknownError(InputError):
    """Why a record gives no number."""


@dataclass(frozen=True)
class Curve:
    """`at` pays no heed to the `ranges`, which may lack any parameter."""

    inputs: tuple[str, ...]
    output: str
    ranges: Mapping[str, tuple[float, float]]
    at: Callable[[Values], Floats]

    @property
    def scale(self) -> tuple[float, float]:
        unstated = (1, 5) if column_name(self.output) == "mos" else (-np.inf, np.inf)
        return self.ranges.get(self.output, unstated)

    def within_scale(self, values: Values) -> Floats:
        """NaN where the result lies outside it."""
        (low, high), found = self.scale, np.round(self.at(values), 12)
        return np.where((found >= low) & (found <= high), found, np.nan)


def curve_of(record: Record) -> Curve:
    """From its equation; else straight lines between its points, if those were read from its source."""
    if not record.is_equation:
        return _through_points(record)
    try:
        equation = parse(record.relationship)
    except EquationError as error:
        raise UnknownError(f"its equation cannot be read: {error}") from None
    if equation.gaps:
        raise UnknownError(equation.gaps[0])
    output, inputs = _meanings(record, equation)
    return Curve(
        tuple(dict.fromkeys(inputs.values())),
        output,
        record.ranges,
        lambda values: equation.value({letter: values[name] for letter, name in inputs.items()}),
    )


def with_computed_points(record: Record) -> Record:
    """Spread over the stated ranges, for an equation that has no points of another origin."""
    if any(point.origin != "computed" for point in record.history_log):
        return record
    return record.model_copy(update={"history_log": _computed(record) if record.is_equation else ()})


def is_whole(name: str) -> bool:
    return column_name(name).endswith(("_count", "_level"))


def _meanings(record: Record, equation: Equation) -> tuple[str, dict[str, str]]:
    """The parameter that is the result, and the one that each symbol stands for."""
    stated = {symbol(name): name for name in record.parameters}
    stated |= {symbol(letter): name for letter, name in record.symbols.items()}
    by_case = {name.lower(): name for name in record.parameters}
    used = [step for step in dict.fromkeys(equation.steps) if isinstance(step, str)]
    found = {s: stated.get(s) or by_case.get(s.lower()) for s in used if s in (*equation.symbols, *stated)}
    if strange := [letter for letter, name in found.items() if name not in record.qos_parameter]:
        raise UnknownError(f"it does not say which QoS parameter is {', '.join(strange[:6])}")
    if not found:
        raise UnknownError("its equation has no QoS parameter")
    only = record.qoe_parameter[0] if len(record.qoe_parameter) == 1 else None
    output = stated.get(equation.result) or by_case.get(equation.result.lower())
    output = output or (only if equation.result.lower() in _ANY_RESULT else None)
    if output not in record.qoe_parameter:
        raise UnknownError(f"it does not say which QoE parameter is {equation.result}")
    return str(output), {letter: str(name) for letter, name in found.items()}


def _through_points(record: Record) -> Curve:
    if len(record.qos_parameter) != 1 or len(record.qoe_parameter) != 1:
        raise UnknownError("it has no equation, and more than two parameters")
    (name,), (output,) = record.qos_parameter, record.qoe_parameter
    pairs = {
        (as_number(point.side("qos").get(name, "")), as_number(point.side("qoe").get(output, "")))
        for point in record.history_log
        if point.origin == "source"
    }
    rows = sorted((x, y) for x, y in pairs if x is not None and y is not None)
    if len(rows) < 2 or len({x for x, _ in rows}) < len(rows):
        raise UnknownError("it has no equation, and no curve of points from its source")
    xs, ys = np.array(rows).T
    low, high = record.ranges.get(name, (xs[0], xs[-1]))
    ranges = record.ranges | {name: (float(max(low, xs[0])), float(min(high, xs[-1])))}
    return Curve((name,), output, ranges, lambda values: np.asarray(np.interp(values[name], xs, ys)))


def _computed(record: Record) -> tuple[Point, ...]:
    try:
        curve = curve_of(record)
    except UnknownError:
        return ()
    if not set(curve.inputs) <= set(curve.ranges) or len(curve.inputs) > len(_PRIMES):
        return ()
    points = {}
    for number in range(1, COMPUTED_POINTS + 1):
        values = {}
        for name, prime in zip(curve.inputs, _PRIMES, strict=False):
            low, high = curve.ranges[name]
            value = low + (high - low) * (number * prime**0.5 % 1)  # even, and unrelated between inputs
            values[name] = min(max(round(value) if is_whole(name) else float(f"{value:.3g}"), low), high)
        if np.isfinite(result := float(curve.within_scale(values))):
            qos = {name: f"{value:.12g}" for name, value in values.items()}
            points[tuple(values.values())] = Point.of(qos, {curve.output: f"{result:.5g}"}, "computed")
    return tuple(points[key] for key in sorted(points))
