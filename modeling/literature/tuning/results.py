"""Defines what evaluating language models returns. The keys are also those of the JSON output.

An instance is one question about a data point of a record, which is a relationship between QoS and QoE. A
label is a value that is not a number, such as "good".
"""

from typing import Literal, TypedDict

from storage.literature.record import PointOrigin


class AnswerMetrics(TypedDict):
    """Says how close a set of answers came to the truth. A metric is None where there was nothing to count.

    Attributes:
        answered_pct: The share of the instances whose answer gave every parameter that was asked for.
        mape_pct: The mean absolute percentage error of the numbers. `median_ape_pct` is the median.
        accuracy_at_delta_pct: The share of the numbers that lay within their parameter's tolerance.
        accuracy_pct: The share of the labels that were right.
        macro_f1_pct: The mean F1 score over the labels' classes.
        numbers: How many true values were numbers. Of those, `not_zero` have a percentage error and
            `with_delta` have a tolerance.
        labels: How many true values were labels.
    """

    instances: int
    answered_pct: float | None
    mape_pct: float | None
    accuracy_at_delta_pct: float | None
    accuracy_pct: float | None
    macro_f1_pct: float | None
    median_ape_pct: float | None
    numbers: int
    not_zero: int
    with_delta: int
    labels: int


class TaskMetrics(AnswerMetrics):
    """Holds the metrics of one model or baseline on one task, which is "qos_to_qoe" or "qoe_to_qos"."""

    model: str
    task: str


class InstanceReplies(TypedDict):
    """Holds one instance's true answer and each model's reply, which is None if the model refused it."""

    id: str
    answer: str
    replies: dict[str, str | None]


class EvaluationReport(TypedDict):
    """Compares language models and baselines on the same held-out instances.

    Attributes:
        split: Whether whole records or single instances were assigned to training and test.
        records: The number of records that the instances came from.
        origins: The number of instances whose held-out point has each origin.
        refused: The number of instances that each model could not take.
    """

    split: Literal["record", "instance"]
    seed: int
    records: int
    origins: dict[PointOrigin, int]
    results: list[TaskMetrics]
    refused: dict[str, int]
    instances: list[InstanceReplies]
