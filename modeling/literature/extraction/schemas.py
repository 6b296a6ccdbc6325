"""Defines the JSON that each role's language model must reply with, and turns a reply into a record.

The names of these classes and their fields are sent to the model. Changing one changes the prompt, and makes
the cached replies useless. The limits on length keep a small model from rambling.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints
from pydantic_core import from_json

from modeling.literature.curve import with_computed_points
from modeling.literature.endpoint import StructuredReply
from storage.literature.record import Name, Point, Record
from storage.tables.reader import column_name

_Word = Annotated[Name, StringConstraints(max_length=60)]
_Line = Annotated[str, StringConstraints(max_length=300)]
_Paragraph = Annotated[str, StringConstraints(max_length=600)]
_Evidence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1500)]
_UP_TO_FOUR = Field(max_length=4)

_Protocol = Literal["DASH", "HLS", "HTTP", "QUIC", "WebRTC", "RTP", "RTMP", "UDP"]
_NetworkType = Literal[
    "wired", "wifi", "cellular_3g", "cellular_4g", "cellular_5g", "satellite", "internet", "offline"
]
_DeviceType = Literal["desktop", "laptop", "mobile", "tablet", "tv", "hmd"]
_VideoType = Literal["2d_vod", "2d_live", "short_video", "360_vod", "vr_vod"]
_Preference = Literal["high_quality", "low_rebuffer", "smoothness", "startup_fast", "low_latency"]


def _omit_docstring(json_schema: dict[str, Any]) -> None:
    """Keeps a class's docstring, which is for programmers, out of the schema that the model reads."""
    json_schema.pop("description", None)


class _ExtractionReply(StructuredReply):
    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, json_schema_extra=_omit_docstring
    )


class Screening(_ExtractionReply):
    """Holds the screener's reply: which paper this is, and whether and why it is on the topic."""

    title: _Line
    year: int | None
    venue: _Line | None
    reason: _Line
    on_topic: bool


class Parameter(_ExtractionReply):
    """Describes a QoS or QoE parameter, with its symbol in the equation and its range of validity."""

    name: _Word
    definition: _Line
    symbol: _Word | None
    low: float | None
    high: float | None


class Cell(_ExtractionReply):
    """Holds one parameter's value in a data point."""

    name: _Word
    value: _Word


class Row(_ExtractionReply):
    """Holds one data point that the paper prints, with both its QoS and its QoE values."""

    values: Annotated[list[Cell], Field(min_length=2, max_length=12)]


class Relationship(_ExtractionReply):
    """Describes one relationship between QoS and QoE, with a `quote` and its `location` in the paper."""

    quote: _Evidence
    data_type: Literal["equation", "table", "figure", "text"]
    relationship: _Evidence
    qos: Annotated[list[Parameter], Field(min_length=1, max_length=8)]
    qoe: Annotated[list[Parameter], Field(min_length=1, max_length=4)]
    points: Annotated[list[Row], Field(max_length=40)]
    description: _Paragraph
    location: _Line


class Relationships(_ExtractionReply):
    """Holds the extractor's reply: all the relationships in one passage."""

    relationships: Annotated[list[Relationship], Field(max_length=12)]

    @classmethod
    def from_truncated(cls, text: str) -> Self | None:
        """Returns all but the last relationship, which may look whole yet lack points or a number's end."""
        try:
            complete = from_json(text, allow_partial=True)["relationships"][:-1]
            return cls(relationships=complete) if complete else None
        except (KeyError, TypeError, ValueError):
            return None


class Context(_ExtractionReply):
    """Holds the enricher's reply: the circumstances in which a relationship was found."""

    scenario: _Paragraph
    domain: Literal["video_streaming", "video_telephony", "cloud_gaming", "other"]
    protocol: Annotated[list[_Protocol], _UP_TO_FOUR]
    network_type: Annotated[list[_NetworkType], _UP_TO_FOUR]
    device_type: Annotated[list[_DeviceType], _UP_TO_FOUR]
    video_type: Annotated[list[_VideoType], _UP_TO_FOUR]
    user_preference: _Preference | None


class Verdict(_ExtractionReply):
    """Holds a reviewer's reply."""

    comment: _Paragraph
    rating: Annotated[int, Field(ge=0, le=10)]
    confidence: Annotated[int, Field(ge=1, le=5)]


class Draft(_ExtractionReply):
    """Holds what the reviewers judge. The reviser replies with a corrected one."""

    relationship: Relationship
    context: Context

    def to_record(self, record_id: str, paper: Screening) -> Record:
        """Returns the record that this draft describes. An equation with no points gets computed ones."""
        extracted = self.relationship
        qos_definitions = {_record_name(item.name): item.definition for item in extracted.qos}
        qoe_definitions = {_record_name(item.name): item.definition for item in extracted.qoe}
        symbols, ranges = {}, {}
        for parameter in extracted.qos + extracted.qoe:
            name = _record_name(parameter.name)
            if parameter.symbol:
                symbols[parameter.symbol] = name
            if parameter.low is not None and parameter.high is not None:
                ranges[name] = (min(parameter.low, parameter.high), max(parameter.low, parameter.high))
        context: dict[str, Any] = {name: _without_repeats(value) for name, value in self.context}
        record = Record(
            id=record_id,
            year=paper.year,
            venue=paper.venue,
            history_log=tuple(_to_point(row, set(qoe_definitions)) for row in extracted.points),
            data_type=extracted.data_type,
            qos_parameter=tuple(qos_definitions),
            qos_parameter_definition={**qos_definitions},
            qoe_parameter=tuple(qoe_definitions),
            qoe_parameter_definition={**qoe_definitions},
            relationship=extracted.relationship,
            description=extracted.description,
            source=", ".join(part for part in (paper.title, extracted.location.strip()) if part),
            symbols=symbols,
            ranges=ranges,
            quote=extracted.quote,
            labelling="model-labelled",
            **context,
        )
        return with_computed_points(record)


def _record_name(name: str) -> str:
    """Returns a parameter's name in snake case, unless that would leave nothing of it."""
    return column_name(name) or name


def _without_repeats(value: object) -> object:
    return list(dict.fromkeys(value)) if isinstance(value, list) else value


def _to_point(row: Row, qoe_names: set[str]) -> Point:
    values = {_record_name(cell.name): cell.value for cell in row.values}
    qos = {name: value for name, value in values.items() if name not in qoe_names}
    qoe = {name: value for name, value in values.items() if name in qoe_names}
    return Point.of(qos, qoe, "source")
