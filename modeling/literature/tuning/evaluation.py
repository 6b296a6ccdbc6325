"""Evaluates language models and the baselines on the same held-out instances.

An instance shows the QoS or the QoE values of one data point, and asks for the other side. A card is the file
that says what a fine-tuned model was trained on.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from modeling.literature.tuning.baselines import BASELINES
from modeling.literature.tuning.card import AdapterCard
from modeling.literature.tuning.instances import Instance, InstanceSplit
from modeling.literature.tuning.metrics import metrics_by_task, parse_answer
from modeling.literature.tuning.results import EvaluationReport, InstanceReplies, TaskMetrics
from storage.errors import InputError
from storage.literature.record import Record

# This returns a model's reply to an instance, or None if the model could not take the question.
AskModel = Callable[[Instance], str | None]
ModelLoader = Callable[[], AskModel]


def held_out_instances(
    records: Sequence[Record], split: InstanceSplit, card: AdapterCard | None, limit: int | None
) -> list[Instance]:
    """Returns up to `limit` test instances.

    Instances that the `card` says were trained on are left out, even if the records have changed since.
    """
    _, test = split.parts(records)
    if card:
        trained_on = set(card.trained_on)
        test = [instance for instance in test if card.split.digest(instance) not in trained_on]
    if not test:
        raise InputError("the model was trained on every instance that would be tested")
    return test[:limit]


def evaluate(
    instances: Sequence[Instance],
    split: InstanceSplit,
    models: Mapping[str, ModelLoader],
    progress: Callable[[float | None, str], None],
) -> EvaluationReport:
    """Puts every instance to each model and each baseline, and scores their answers.

    Args:
        instances: The test instances.
        split: The split that they came from, for the report.
        models: A loader for each model, by name. They are loaded in turn, so only one is ever in memory.
        progress: Is called with the share that is done, and a remark.
    """
    results: list[TaskMetrics] = []
    replies: dict[str, list[str | None]] = {}
    for model_index, (name, load) in enumerate(models.items()):
        ask = load()
        replies[name] = []
        for index, instance in enumerate(instances):
            progress((model_index + index / len(instances)) / len(models), f"{index:,} of {len(instances):,}")
            replies[name].append(ask(instance))
        del ask  # frees this model before the next is loaded
        answers = [
            parse_answer(reply or "", instance.target_side)
            for reply, instance in zip(replies[name], instances, strict=True)
        ]
        results += metrics_by_task(name, instances, answers)
    for name, baseline in BASELINES.items():
        results += metrics_by_task(name, instances, [baseline(instance) for instance in instances])
    return EvaluationReport(
        split=split.by,
        seed=split.seed,
        records=len({instance.record.id for instance in instances}),
        origins=dict(Counter(instance.point.origin for instance in instances).most_common()),
        results=results,
        refused={name: texts.count(None) for name, texts in replies.items()},
        instances=[
            InstanceReplies(
                id=instance.id,
                answer=instance.answer(),
                replies={name: texts[index] for name, texts in replies.items()},
            )
            for index, instance in enumerate(instances)
        ],
    )
