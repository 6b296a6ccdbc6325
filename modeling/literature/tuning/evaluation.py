"""Judges a model and the baselines on the same held-out instances."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from modeling.literature.tuning.baselines import BASELINES
from modeling.literature.tuning.card import AdapterCard
from modeling.literature.tuning.instances import Instance, InstanceSplit
from modeling.literature.tuning.metrics import answer_in, by_direction
from storage.errors import InputError
from storage.literature.record import Record

# Gives the text of a reply, or None where the model could not take the question.
Replier = Callable[[Instance], str | None]


def held_out(
    records: Sequence[Record], split: InstanceSplit, card: AdapterCard | None, limit: int | None
) -> list[Instance]:
    """Never one that the model was trained on, though the records have changed since."""
    tested = split.parts(records)[1]
    if card:
        trained = set(card.trained_on)
        tested = [instance for instance in tested if card.split.mark(instance) not in trained]
    if not tested:
        raise InputError("the model was trained on every instance that would be tested")
    return tested[:limit]


def evaluate(
    instances: Sequence[Instance],
    split: InstanceSplit,
    models: Mapping[str, Callable[[], Replier]],
    progress: Callable[[float | None, str], None],
) -> dict[str, Any]:
    """Each of the `models` is made when its turn comes, so that only one is in memory."""
    results, replies = [], {}
    for turn, (name, make) in enumerate(models.items()):
        replier, texts = make(), []
        for number, instance in enumerate(instances):
            progress((turn + number / len(instances)) / len(models), f"{number:,} of {len(instances):,}")
            texts.append(replier(instance))
        del replier
        answers = [answer_in(text or "", each.wanted) for text, each in zip(texts, instances, strict=True)]
        results += [{"model": name} | row for row in by_direction(instances, answers)]
        replies[name] = texts
    for name, baseline in BASELINES.items():
        results += [{"model": name} | row for row in by_direction(instances, list(map(baseline, instances)))]
    return {
        "split": split.by,
        "seed": split.seed,
        "records": len({instance.record.id for instance in instances}),
        "origins": dict(Counter(instance.point.origin for instance in instances).most_common()),
        "results": results,
        "refused": {name: texts.count(None) for name, texts in replies.items()},
        "instances": [
            {"id": each.id, "answer": each.answer(), "replies": {name: replies[name][at] for name in replies}}
            for at, each in enumerate(instances)
        ],
    }
