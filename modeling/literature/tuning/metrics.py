"""MAPE and Accuracy@δ for numbers, and accuracy and macro-F1 for labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from pydantic import BaseModel, ValidationError

from modeling.literature.prompting import json_part
from modeling.literature.quantities import ours
from modeling.literature.tuning.instances import TASKS, Instance
from storage.files.toml import load_toml
from storage.literature.record import Side, Value, as_number

_TOLERANCES = load_toml(Path(__file__).with_name("tolerances.toml"))
_ROUNDING = 1e-9
# Far beyond any sense, and small enough to be added up.
_WORST = 1e300

# The values that were given, by parameter.
Answer = Mapping[str, str]


class _Reply(BaseModel):
    qos: list[Value] = []
    qoe: list[Value] = []


def answer_in(reply: str, side: Side) -> Answer:
    """Empty where it does not parse. A parameter that is given two values has none."""
    try:
        values = {
            (each.metric, each.value) for each in getattr(_Reply.model_validate_json(json_part(reply)), side)
        }
    except ValidationError:
        return {}
    times = Counter(metric for metric, _ in values)
    return {metric: value for metric, value in sorted(values) if times[metric] == 1}


def tolerance(parameter: str, truth: float) -> float | None:
    name, factor = ours(parameter)
    if name in _TOLERANCES["relative"]:
        return float(_TOLERANCES["relative"][name] * abs(truth))
    return _TOLERANCES["absolute"][name] / factor if name in _TOLERANCES["absolute"] else None


def by_direction(instances: Sequence[Instance], answers: Sequence[Answer]) -> list[dict[str, Any]]:
    pairs = list(zip(instances, answers, strict=True))
    each = {task: [pair for pair in pairs if pair[0].task == task] for task in TASKS.values()}
    return [{"task": task} | scores(found) for task, found in each.items() if found]


def scores(pairs: Sequence[tuple[Instance, Answer]]) -> dict[str, Any]:
    """A value that is missing is wrong, and 100% off. A true 0 has no percentage error, and MAPE lacks it."""
    errors, near, labels, whole, numbers = [], [], [], [], 0
    for instance, answer in pairs:
        given = True
        for name, text in instance.point.side(instance.wanted).items():
            if (truth := as_number(text)) is None:
                labels.append((name, text.casefold(), answer[name].casefold() if name in answer else None))
                given &= name in answer
                continue
            value, delta = as_number(answer.get(name, "")), tolerance(name, truth)
            numbers, given = numbers + 1, given and value is not None
            if truth:
                errors.append(1.0 if value is None else min(abs(value / truth - 1), _WORST))
            if delta is not None:
                near.append(value is not None and abs(value - truth) <= delta * (1 + _ROUNDING))
        whole.append(given)
    shares: dict[str, Sequence[float]] = {
        "answered_pct": whole,
        "mape_pct": errors,
        "accuracy_at_delta_pct": near,
        "accuracy_pct": [truth == given for _, truth, given in labels],
        "macro_f1_pct": _f1(labels),
    }
    counts = {"numbers": numbers, "not_zero": len(errors), "with_delta": len(near), "labels": len(labels)}
    found = {name: round(100 * fmean(values), 2) if values else None for name, values in shares.items()}
    found["median_ape_pct"] = round(100 * median(errors), 2) if errors else None
    return {"instances": len(pairs)} | found | counts


def _f1(labels: Sequence[tuple[str, str, str | None]]) -> list[float]:
    """Of each class, a parameter's label, that is the truth somewhere."""
    true = Counter((name, truth) for name, truth, _ in labels)
    said = Counter((name, given) for name, _, given in labels)
    right = Counter((name, truth) for name, truth, given in labels if truth == given)
    return [2 * right[kind] / (count + said[kind]) for kind, count in true.items()]
