"""What each role must reply, and the record that this makes. Lengths keep a small model from rambling."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints
from pydantic_core import from_json

from modeling.literature.curve import with_computed_points
from modeling.literature.endpoint import Shape
from storage.literature.record import Name, Point, Record
from storage.tables.reader import column_name

Word = Annotated[Name, StringConstraints(max_length=60)]
Line = Annotated[str, StringConstraints(max_length=300)]
Text = Annotated[str, StringConstraints(max_length=600)]
Evidence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1500)]
Few = Field(max_length=4)


class _Reply(Shape):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Screening(_Reply):
    title: Line
    year: int | None
    venue: Line | None
    reason: Line
    on_topic: bool


class Parameter(_Reply):
    name: Word
    definition: Line
    symbol: Word | None
    low: float | None
    high: float | None

    @property
    def key(self) -> str:
        return column_name(self.name) or self.name


class Cell(_Reply):
    name: Word
    value: Word


class Row(_Reply):
    values: Annotated[list[Cell], Field(min_length=2, max_length=12)]


class Relationship(_Reply):
    quote: Evidence
    data_type: Literal["equation", "table", "figure", "text"]
    relationship: Evidence
    qos: Annotated[list[Parameter], Field(min_length=1, max_length=8)]
    qoe: Annotated[list[Parameter], Field(min_length=1, max_length=4)]
    points: Annotated[list[Row], Field(max_length=40)]
    description: Text
    location: Line


class Relationships(_Reply):
    relationships: Annotated[list[Relationship], Field(max_length=12)]

    @classmethod
    def before_the_cut(cls, text: str) -> Self | None:
        """The last one begun is dropped: it may look whole, and lack points or the end of a number."""
        try:
            whole = from_json(text, allow_partial=True)["relationships"][:-1]
            return cls(relationships=whole) if whole else None
        except (KeyError, TypeError, ValueError):
            return None


class Context(_Reply):
    scenario: Text
    domain: Literal["video_streaming", "video_telephony", "cloud_gaming", "other"]
    protocol: Annotated[list[Literal["DASH", "HLS", "HTTP", "QUIC", "WebRTC", "RTP", "RTMP", "UDP"]], Few]
    network_type: Annotated[
        list[
            Literal[
                "wired",
                "wifi",
                "cellular_3g",
                "cellular_4g",
                "cellular_5g",
                "satellite",
                "internet",
                "offline",
            ]
        ],
        Few,
    ]
    device_type: Annotated[list[Literal["desktop", "laptop", "mobile", "tablet", "tv", "hmd"]], Few]
    video_type: Annotated[list[Literal["2d_vod", "2d_live", "short_video", "360_vod", "vr_vod"]], Few]
    user_preference: (
        Literal["high_quality", "low_rebuffer", "smoothness", "startup_fast", "low_latency"] | None
    )


class Verdict(_Reply):
    comment: Text
    rating: Annotated[int, Field(ge=0, le=10)]
    confidence: Annotated[int, Field(ge=1, le=5)]


class Draft(_Reply):
    relationship: Relationship
    context: Context

    def record(self, id_: str, paper: Screening) -> Record:
        found = self.relationship
        parameters = found.qos + found.qoe
        context: dict[str, Any] = {
            name: list(dict.fromkeys(v)) if isinstance(v, list) else v for name, v in self.context
        }
        record = Record(
            id=id_,
            year=paper.year,
            venue=paper.venue,
            history_log=tuple(_point(row, {each.key for each in found.qoe}) for row in found.points),
            data_type=found.data_type,
            qos_parameter=tuple({each.key: None for each in found.qos}),
            qos_parameter_definition={each.key: each.definition for each in found.qos},
            qoe_parameter=tuple({each.key: None for each in found.qoe}),
            qoe_parameter_definition={each.key: each.definition for each in found.qoe},
            relationship=found.relationship,
            description=found.description,
            source=", ".join(filter(None, (paper.title, found.location.strip()))),
            symbols={each.symbol: each.key for each in parameters if each.symbol},
            ranges={
                each.key: (min(each.low, each.high), max(each.low, each.high))
                for each in parameters
                if each.low is not None and each.high is not None
            },
            quote=found.quote,
            labelling="model-labelled",
            **context,
        )
        return with_computed_points(record)


def _point(row: Row, qoe: set[str]) -> Point:
    values = {column_name(cell.name) or cell.name: cell.value for cell in row.values}
    felt = {name: values.pop(name) for name in list(values) if name in qoe}
    return Point.of(values, felt, "source")
