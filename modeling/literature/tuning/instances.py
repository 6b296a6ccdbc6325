"""Turns records into chat instances, and splits those into a training and a test set.

A record is one relationship between QoS and QoE. Its history is its list of data points, each with a QoS
side and a QoE side. An instance holds one point out, shows the model the rest and one side of that point,
and asks for the other side. The method is that of Yu et al. (2026, arXiv:2604.08703).
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from modeling.literature.prompting import Message, render_prompt
from storage.errors import InputError
from storage.literature.record import SIDES, Point, PointOrigin, Record, Side

# Yu et al. test on 902 of 8,107 instances.
_TEST_SHARE = 1 / 9
TASK_BY_TARGET_SIDE = {"qoe": "qos_to_qoe", "qos": "qoe_to_qos"}
_CONTEXT_FIELDS = ("domain", "protocol", "network_type", "device_type", "video_type", "user_preference")
_MAPPING_FIELDS = ("qos_parameter", "qos_parameter_definition", "qoe_parameter", "qoe_parameter_definition")
_EVIDENCE_FIELDS = ("data_type", "relationship", "description", "source")

SplitUnit = Literal["record", "instance"]
# This is one side of a point: the text of each parameter's value, by its name.
ParameterValues = Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Instance:
    """Asks for the `target_side` of the record's point at `point_index`."""

    record: Record
    point_index: int
    target_side: Side

    @property
    def id(self) -> str:
        return f"{self.record.id}/{self.point_index}/{self.task}"

    @property
    def task(self) -> str:
        return TASK_BY_TARGET_SIDE[self.target_side]

    @property
    def input_side(self) -> Side:
        return "qos" if self.target_side == "qoe" else "qoe"

    @property
    def point(self) -> Point:
        return self.record.history_log[self.point_index]

    @property
    def query(self) -> ParameterValues:
        """Returns the side of the held-out point that is shown."""
        return self.point.side(self.input_side)

    @property
    def history(self) -> tuple[Point, ...]:
        """Returns the record's other points."""
        points = self.record.history_log
        return points[: self.point_index] + points[self.point_index + 1 :]

    @property
    def history_inputs(self) -> list[ParameterValues]:
        return [point.side(self.input_side) for point in self.history]

    @property
    def history_targets(self) -> list[ParameterValues]:
        return [point.side(self.target_side) for point in self.history]

    def question(self) -> list[Message]:
        """Returns the system message, and a user message that holds the record and the query as JSON."""
        mapping = self._record_fields(_MAPPING_FIELDS)
        if self.record.symbols:
            mapping["symbols"] = self.record.symbols
        content = {
            "instruction": render_prompt("instruction", wanted=self.target_side),
            "task": self.task,
            "context": self._record_fields(_CONTEXT_FIELDS),
            "scenario": self.record.scenario,
            "mapping": mapping,
            "evidence": self._record_fields(_EVIDENCE_FIELDS),
            "history_log": [{"time_s": point.time_s} | _dump_sides(point, *SIDES) for point in self.history],
            "query": {"time_s": self.point.time_s} | _dump_sides(self.point, self.input_side),
        }
        return [
            {"role": "system", "content": render_prompt("translator")},
            {"role": "user", "content": _compact_json(content)},
        ]

    def answer(self) -> str:
        """Returns the right reply, as JSON."""
        return _compact_json(_dump_sides(self.point, self.target_side))

    def document(self) -> dict[str, list[Message]]:
        """Returns the question and its answer as one chat, in the form that training tools read."""
        return {"messages": [*self.question(), {"role": "assistant", "content": self.answer()}]}

    def _record_fields(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: getattr(self.record, name) for name in names}


@dataclass(frozen=True)
class InstanceSplit:
    """Divides instances between training and test, in a way that does not depend on the records' order.

    Attributes:
        by: Whether whole records or single instances are assigned. Yu et al. split by instance, but then a
            test answer also appears in the history of instances that are trained on.
        origins: If any are given, only points of these origins are held out.
    """

    by: SplitUnit = "record"
    seed: int = 42
    origins: tuple[PointOrigin, ...] = ()

    def parts(self, records: Iterable[Record]) -> tuple[list[Instance], list[Instance]]:
        """Returns the training and the test instances, shuffled so that any prefix is a random sample."""
        instances = [instance for record in records for instance in self._instances_of(record)]
        instances.sort(key=lambda instance: self._shuffle_key(instance.id))
        units = sorted(
            set(map(self._unit_of, instances)), key=lambda unit: self._shuffle_key(f"split {unit}")
        )
        if len(units) < 2:
            raise InputError(
                f"it takes two {self.by}s with points to hold out, and there are {len(units)};"
                " `qoelab literature build` or `import` adds some"
            )
        test_units = set(units[: max(1, round(len(units) * _TEST_SHARE))])
        train = [instance for instance in instances if self._unit_of(instance) not in test_units]
        test = [instance for instance in instances if self._unit_of(instance) in test_units]
        return train, test

    def digest(self, instance: Instance) -> str:
        """Returns a digest of the held-out point. It omits the record's id, which may change in a rebuild."""
        task = instance.task if self.by == "instance" else False  # by record, both tasks share a digest
        identity = [instance.record.source, _dump_sides(instance.point, *SIDES), task]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]

    def seen(self, trained: Iterable[Instance]) -> set[str]:
        """Returns the digests of the points that training has seen, which must not be tested on.

        With a split by record, these are all the points of each record that was trained on.
        """
        if self.by == "instance":
            return {self.digest(instance) for instance in trained}
        records = {instance.record.id: instance.record for instance in trained}
        return {
            self.digest(Instance(record, index, "qoe"))
            for record in records.values()
            for index in range(len(record.history_log))
        }

    def _instances_of(self, record: Record) -> Iterator[Instance]:
        if len(record.history_log) < 2:
            return
        for index, point in enumerate(record.history_log):
            has_chosen_origin = not self.origins or point.origin in self.origins
            if has_chosen_origin and point.qos and point.qoe:
                for side in SIDES:
                    yield Instance(record, index, side)

    def _unit_of(self, instance: Instance) -> str:
        return instance.record.id if self.by == "record" else instance.id

    def _shuffle_key(self, name: str) -> bytes:
        return hashlib.sha256(f"{self.seed} {name}".encode()).digest()


def _dump_sides(point: Point, *sides: Side) -> dict[str, Any]:
    return {
        side: [{"metric": name, "value": value} for name, value in point.side(side).items()] for side in sides
    }


def _compact_json(content: dict[str, Any]) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))
