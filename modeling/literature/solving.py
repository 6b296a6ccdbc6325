"""What a record predicts, and what it takes to reach a QoE. Neither goes outside the stated ranges."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from modeling.arrays import Floats
from modeling.literature.curve import Curve, UnknownError, curve_of, is_whole
from modeling.literature.quantities import converted, ours
from storage.errors import InputError
from storage.literature.record import Record

_STEPS = 1001
_HALVINGS = 60


def solve(record: Record, figures: Mapping[str, float]) -> dict[str, Any]:
    """Forward, unless the QoE is among the figures. They may be in any unit that `quantities` knows."""
    curve = curve_of(record)
    names = tuple(dict.fromkeys((*curve.inputs, *curve.ranges, curve.output)))
    if strange := [name for name in figures if not converted({name: 1}, names)]:
        raise InputError(f"{record.id} has no {strange[0]}; its parameters are {', '.join(names)}")
    if len({ours(name)[0] for name in figures}) < len(figures):
        raise InputError("a parameter is given twice")
    target = converted(figures, (curve.output,))
    return predict(curve, figures) if not target else invert(curve, target[curve.output], figures)


def predict(curve: Curve, figures: Mapping[str, float]) -> dict[str, Any]:
    """One input may be unknown if it makes no difference, as the length of stalls where there are none."""
    given, faults = _within(curve, figures)
    missing = [name for name in curve.inputs if name not in given]
    tried = {name: steps_over(name, *curve.ranges[name]) for name in missing[:1]}
    values = curve.within_scale(dict.fromkeys(missing, np.nan) | given | tried)
    if len(missing) > 1 or faults.keys() - missing or (missing and np.ptp(values) != 0):
        raise UnknownError(next(iter(faults.values()), f"it needs {', '.join(missing)}"))
    if not np.isfinite(value := float(values.flat[0])):
        raise UnknownError(f"it gives no {curve.output} on its scale there")
    return {"parameter": curve.output, "value": _rounded(value), "given": given} | _assumed(curve, figures)


def invert(curve: Curve, target: float, figures: Mapping[str, float]) -> dict[str, Any]:
    """For each parameter that the figures leave free, the spans in which the QoE is at least `target`.

    The other free ones are meanwhile held where the QoE is highest, and `holding` says where that is.
    """
    given, faults = _within(curve, figures)
    if faults:
        raise UnknownError(next(iter(faults.values())))
    if not curve.scale[0] <= target <= curve.scale[1]:
        raise UnknownError(f"its {curve.output} runs from {curve.scale[0]:g} to {curve.scale[1]:g}")
    if not (free := [name for name in curve.inputs if name not in given]):
        raise UnknownError("all of its parameters are given, so none is left to solve for")
    best, solutions = _best(curve, given), []
    for name in free:
        holding = {other: value for other, value in best.items() if other != name}
        spans = _spans(curve, name, holding, target)
        solutions.append({"parameter": name, "spans": spans, "range": curve.ranges[name], "holding": holding})
    return {"parameter": curve.output, "at_least": target, "solutions": solutions} | _assumed(curve, figures)


def highest(curve: Curve) -> float:
    return float(curve.at(_best(curve, _within(curve, {})[0])))


def steps_over(name: str, low: float, high: float) -> Floats:
    """Even ones, and ones that crowd at the low end, where a logarithm changes fastest."""
    shares = np.r_[np.linspace(0, 1, _STEPS), np.geomspace(1e-6, 1, _STEPS)]
    steps = low * (1 - shares) + high * shares
    return np.unique((np.round(steps) if is_whole(name) else steps).clip(low, high))


def _within(curve: Curve, figures: Mapping[str, float]) -> tuple[dict[str, float], dict[str, str]]:
    """The inputs that lie in their ranges, and the faults by name. A range of one value supplies it."""
    if unstated := [name for name in curve.inputs if name not in curve.ranges]:
        raise UnknownError(f"it states no range of validity for {', '.join(unstated)}")
    given = converted(figures, tuple(name for name in curve.ranges if name != curve.output))
    faults = {}
    for name, (low, high) in curve.ranges.items():
        if not low <= given.get(name, low) <= high:
            faults[name] = f"{name} is {given.pop(name):.4g}, outside its range of {low:g} to {high:g}"
        elif low == high:
            given[name] = low
    return {name: given[name] for name in curve.inputs if name in given}, faults


def _assumed(curve: Curve, figures: Mapping[str, float]) -> dict[str, Any]:
    """A range may be of something that the equation lacks, such as the clip's length."""
    others = tuple(name for name in curve.ranges if name not in (*curve.inputs, curve.output))
    return {
        "assuming": {name: curve.ranges[name] for name in others if name not in converted(figures, others)}
    }


def _best(curve: Curve, given: dict[str, float]) -> dict[str, float]:
    """Where the result is highest, found one free input at a time."""
    free = [name for name in curve.inputs if name not in given]
    best = given | {name: float(np.mean(curve.ranges[name])) for name in free}
    for name in free * 2:
        steps = steps_over(name, *curve.ranges[name])
        best[name] = float(steps[np.argmax(np.nan_to_num(curve.at(best | {name: steps}), nan=-np.inf))])
    if np.isnan(curve.at(best)):
        raise UnknownError(f"it gives no {curve.output} there")
    return best


def _spans(curve: Curve, name: str, holding: dict[str, float], target: float) -> list[list[float]]:
    def reached(values: Floats) -> Any:
        return curve.at(holding | {name: values}) >= target - 1e-12

    steps = steps_over(name, *curve.ranges[name])
    changes = np.flatnonzero(np.diff(np.r_[False, reached(steps), False]))
    inside = np.c_[changes[::2], changes[1::2] - 1]
    good, bad = steps[inside], steps[(inside + np.array([-1, 1])).clip(0, len(steps) - 1)]
    for _ in range(0 if is_whole(name) else _HALVINGS):
        middle = (good + bad) / 2
        good, bad = np.where(holds := reached(middle), middle, good), np.where(holds, bad, middle)
    return [[_rounded(low), _rounded(high)] for low, high in good.tolist()]


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
