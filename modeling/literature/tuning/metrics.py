"""Scores answers as Yu et al. do: numbers by MAPE and Accuracy@δ, and labels by accuracy and macro-F1.

MAPE is the mean of |answer / truth - 1|. Accuracy@δ is the share of answers with |answer - truth| ≤ δ, where
each parameter has its own tolerance δ. A label is a value that is not a number, such as "good".

The paper is Yu et al. (2026, arXiv:2604.08703).
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from modeling.literature.prompting import extract_json
from modeling.literature.quantities import standard_name, unit_factor
from modeling.literature.tuning.instances import TASK_BY_TARGET_SIDE, Instance, ParameterValues
from modeling.literature.tuning.results import AnswerMetrics, TaskMetrics
from storage.files.reading import load_toml
from storage.literature.record import Side, Value, as_number

_TOLERANCES = load_toml(Path(__file__).with_name("tolerances.toml"))
_ROUNDING_ALLOWANCE = 1e-9
# This is far beyond any sensible error, yet small enough that a sum of many does not overflow.
_MAX_RELATIVE_ERROR = 1e300


class _TranslatorReply(BaseModel):
    qos: list[Value] = []
    qoe: list[Value] = []


class _NumberAnswer(NamedTuple):
    parameter: str
    truth: float
    predicted: float | None


class _LabelAnswer(NamedTuple):
    parameter: str
    truth: str
    predicted: str | None


def parse_answer(reply: str, side: Side) -> ParameterValues:
    """Returns the values in a model's reply, or none if it does not parse.

    A parameter that is given two different values is left out.
    """
    try:
        parsed = _TranslatorReply.model_validate_json(extract_json(reply))
    except ValidationError:
        return {}
    pairs = {(item.metric, item.value) for item in getattr(parsed, side)}
    values_per_name = Counter(name for name, _ in pairs)
    return {name: value for name, value in sorted(pairs) if values_per_name[name] == 1}


def tolerance(parameter: str, truth: float) -> float | None:
    """Returns the parameter's δ at this true value, in its own unit, or None if it has none."""
    name = standard_name(parameter)
    if name in _TOLERANCES["relative"]:
        return float(_TOLERANCES["relative"][name] * abs(truth))
    if name in _TOLERANCES["absolute"]:
        return float(_TOLERANCES["absolute"][name] / unit_factor(parameter))
    return None


def metrics_by_task(
    model_name: str, instances: Sequence[Instance], answers: Sequence[ParameterValues]
) -> list[TaskMetrics]:
    """Scores one model's answers separately for each direction of translation that occurs."""
    results: list[TaskMetrics] = []
    for task in TASK_BY_TARGET_SIDE.values():
        pairs = [
            (instance, answer)
            for instance, answer in zip(instances, answers, strict=True)
            if instance.task == task
        ]
        if pairs:
            results.append({"model": model_name, "task": task, **score_answers(pairs)})
    return results


def score_answers(pairs: Sequence[tuple[Instance, ParameterValues]]) -> AnswerMetrics:
    """Scores each instance's answer.

    A missing value counts as wrong, and as 100% off. A true 0 has no percentage error, so MAPE leaves it out.
    """
    numbers: list[_NumberAnswer] = []
    labels: list[_LabelAnswer] = []
    is_complete = []
    for instance, answer in pairs:
        own_numbers, own_labels = _pair_with_truth(instance, answer)
        numbers += own_numbers
        labels += own_labels
        predictions = [item.predicted for item in own_numbers] + [item.predicted for item in own_labels]
        is_complete.append(None not in predictions)

    errors = [_relative_error(number) for number in numbers if number.truth != 0]
    is_close = [verdict for verdict in map(_is_within_tolerance, numbers) if verdict is not None]
    return AnswerMetrics(
        instances=len(pairs),
        answered_pct=_mean_pct(is_complete),
        mape_pct=_mean_pct(errors),
        accuracy_at_delta_pct=_mean_pct(is_close),
        accuracy_pct=_mean_pct([label.predicted == label.truth for label in labels]),
        macro_f1_pct=_mean_pct(_f1_of_each_class(labels)),
        median_ape_pct=round(100 * median(errors), 2) if errors else None,
        numbers=len(numbers),
        not_zero=len(errors),
        with_delta=len(is_close),
        labels=len(labels),
    )


def _pair_with_truth(
    instance: Instance, answer: ParameterValues
) -> tuple[list[_NumberAnswer], list[_LabelAnswer]]:
    """Pairs each true value with the answer's value, and returns the numbers and the labels separately."""
    numbers, labels = [], []
    for name, true_text in instance.point.side(instance.target_side).items():
        true_number = as_number(true_text)
        if true_number is not None:
            numbers.append(_NumberAnswer(name, true_number, as_number(answer.get(name, ""))))
        else:
            predicted = answer[name].casefold() if name in answer else None
            labels.append(_LabelAnswer(name, true_text.casefold(), predicted))
    return numbers, labels


def _relative_error(number: _NumberAnswer) -> float:
    if number.predicted is None:
        return 1.0
    return min(abs(number.predicted / number.truth - 1), _MAX_RELATIVE_ERROR)


def _is_within_tolerance(number: _NumberAnswer) -> bool | None:
    """Returns whether the answer lies within δ of the truth, or None if the parameter has no δ."""
    delta = tolerance(number.parameter, number.truth)
    if delta is None:
        return None
    if number.predicted is None:
        return False
    return abs(number.predicted - number.truth) <= delta * (1 + _ROUNDING_ALLOWANCE)


def _f1_of_each_class(labels: Sequence[_LabelAnswer]) -> list[float]:
    """Returns the F1 score of each class that is the truth somewhere. A class is a label of one parameter."""
    actual = Counter((label.parameter, label.truth) for label in labels)
    predicted = Counter((label.parameter, label.predicted) for label in labels)
    correct = Counter((label.parameter, label.truth) for label in labels if label.predicted == label.truth)
    return [2 * correct[key] / (actual[key] + predicted[key]) for key in actual]


def _mean_pct(values: Sequence[float]) -> float | None:
    return round(100 * fmean(values), 2) if values else None
