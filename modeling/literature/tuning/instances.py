"""The paper's chat instances: a point of a record's history is held out, and one side of it asked for."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from modeling.literature.prompting import Message, prompt
from storage.errors import InputError
from storage.literature.record import SIDES, Point, PointOrigin, Record, Side

# The paper's 902 of 8,107.
TEST_SHARE = 1 / 9
TASKS = {"qoe": "qos_to_qoe", "qos": "qoe_to_qos"}
_PARTS = {
    "context": ("domain", "protocol", "network_type", "device_type", "video_type", "user_preference"),
    "mapping": ("qos_parameter", "qos_parameter_definition", "qoe_parameter", "qoe_parameter_definition"),
    "evidence": ("data_type", "relationship", "description", "source"),
}

Unit = Literal["record", "instance"]
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Instance:
    record: Record
    held_out: int
    wanted: Side

    @property
    def id(self) -> str:
        return f"{self.record.id}/{self.held_out}/{self.task}"

    @property
    def task(self) -> str:
        return TASKS[self.wanted]

    @property
    def known(self) -> Side:
        return "qos" if self.wanted == "qoe" else "qoe"

    @property
    def point(self) -> Point:
        return self.record.history_log[self.held_out]

    @property
    def history(self) -> tuple[Point, ...]:
        return self.record.history_log[: self.held_out] + self.record.history_log[self.held_out + 1 :]

    def question(self) -> list[Message]:
        """With the symbols of the equation, where the record says what they stand for."""
        parts = {part: {name: getattr(self.record, name) for name in names} for part, names in _PARTS.items()}
        content = {
            "instruction": prompt("instruction", wanted=self.wanted),
            "task": self.task,
            "context": parts["context"],
            "scenario": self.record.scenario,
            "mapping": parts["mapping"] | ({"symbols": self.record.symbols} if self.record.symbols else {}),
            "evidence": parts["evidence"],
            "history_log": [{"time_s": point.time_s} | _sides(point, *SIDES) for point in self.history],
            "query": {"time_s": self.point.time_s} | _sides(self.point, self.known),
        }
        return [
            {"role": "system", "content": prompt("translator")},
            {"role": "user", "content": _json(content)},
        ]

    def answer(self) -> str:
        return _json(_sides(self.point, self.wanted))

    def document(self) -> dict[str, Any]:
        return {"messages": [*self.question(), {"role": "assistant", "content": self.answer()}]}


@dataclass(frozen=True)
class InstanceSplit:
    """By instance, as in the paper, a test answer stands in the history of instances that are trained on."""

    by: Unit = "record"
    seed: int = 42
    origins: tuple[PointOrigin, ...] = ()

    def parts(self, records: Iterable[Record]) -> tuple[list[Instance], list[Instance]]:
        """To train on and to test on, each in a seeded order, so that its start is a fair sample."""
        found = [
            Instance(record, number, side)
            for record in records
            for number, point in enumerate(record.history_log)
            for side in SIDES
            if len(record.history_log) > 1 and point.qos and point.qoe
            if point.origin in (self.origins or [point.origin])
        ]
        units = self._shuffled(list({self._unit(instance) for instance in found}), "split {}".format)
        if len(units) < 2:
            raise InputError(
                f"it takes two {self.by}s with points to hold out, and there are {len(units)};"
                " `qoelab literature build` or `import` adds some"
            )
        tested = set(units[: max(1, round(len(units) * TEST_SHARE))])
        found = self._shuffled(found, lambda instance: instance.id)
        return [i for i in found if self._unit(i) not in tested], [
            i for i in found if self._unit(i) in tested
        ]

    def mark(self, instance: Instance) -> str:
        """Of the point that is asked for, whichever record it may later stand in."""
        asked = [
            instance.record.source,
            _sides(instance.point, *SIDES),
            self.by == "instance" and instance.task,
        ]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:16]

    def seen(self, trained: Iterable[Instance]) -> set[str]:
        """The marks that a test must not have. By record, those of each history count too."""
        if self.by == "record":
            records = {each.record.id: each.record for each in trained}.values()
            trained = (Instance(r, number, "qoe") for r in records for number in range(len(r.history_log)))
        return set(map(self.mark, trained))

    def _unit(self, instance: Instance) -> str:
        return instance.record.id if self.by == "record" else instance.id

    def _shuffled(self, items: Sequence[Item], name: Callable[[Item], str]) -> list[Item]:
        return sorted(items, key=lambda item: hashlib.sha256(f"{self.seed} {name(item)}".encode()).digest())


def _sides(point: Point, *sides: Side) -> dict[str, Any]:
    return {side: [{"metric": k, "value": v} for k, v in point.side(side).items()] for side in sides}


def _json(content: dict[str, Any]) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))
