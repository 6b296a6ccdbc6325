"""A QoS-QoE relationship in the 19 fields of Yu et al. (arXiv:2604.08703), and what we add to them."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    model_validator,
)

MOST_POINTS = 1000
MOST_PARAMETERS = 100

PointOrigin = Literal["measured", "source", "computed", "unknown"]
Labelling = Literal["model-labelled", "person-checked", "measured", "unknown"]
Side = Literal["qos", "qoe"]
SIDES: tuple[Side, Side] = ("qos", "qoe")

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)


def _listed(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it has a control character")
    return text


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_printable)
]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed), Field(max_length=MOST_PARAMETERS)]
Prose = Annotated[str, StringConstraints(max_length=100_000)]
Stated = Annotated[Prose, StringConstraints(strip_whitespace=True, min_length=1)]
# The authors' program writes a mapping, and their paper shows a list.
Definitions = dict[str, JsonValue] | list[JsonValue]


class _Part(BaseModel):
    """Fields that are not ours are kept, and written out again."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False)


class Value(_Part):
    metric: Name
    value: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]


class Point(_Part):
    """`time_s` is None where the points are no series in time."""

    time_s: float | None = None
    qos: tuple[Value, ...]
    qoe: tuple[Value, ...]
    origin: PointOrigin = "unknown"

    def side(self, side: Side) -> dict[str, str]:
        return {each.metric: each.value for each in getattr(self, side)}

    @classmethod
    def of(cls, qos: dict[str, str], qoe: dict[str, str], origin: PointOrigin) -> Self:
        known, felt = (tuple(Value(metric=k, value=v) for k, v in side.items()) for side in (qos, qoe))
        return cls(qos=known, qoe=felt, origin=origin)


class Record(_Part):
    """docs/literature.md defines each field."""

    id: Name
    year: Annotated[int, Field(ge=1900, le=2200)] | None
    venue: Prose | None
    domain: Prose | None
    protocol: Names
    network_type: Names
    device_type: Names
    video_type: Names
    user_preference: Prose | None
    scenario: Prose | None
    history_log: Annotated[tuple[Point, ...], BeforeValidator(_listed), Field(max_length=MOST_POINTS)]
    data_type: Name
    qos_parameter: Annotated[Names, Field(min_length=1)]
    qos_parameter_definition: Definitions
    qoe_parameter: Annotated[Names, Field(min_length=1)]
    qoe_parameter_definition: Definitions
    relationship: Stated
    description: Prose | None
    source: Stated

    symbols: dict[Name, Name] = Field(default_factory=dict)
    ranges: dict[Name, tuple[float, float]] = Field(default_factory=dict)
    quote: Prose | None = None
    labelling: Labelling = "unknown"

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for name, (low, high) in self.ranges.items():
            if low > high:
                raise ValueError(f"the range of {name} runs from {low:g} down to {high:g}")
        return self

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.qos_parameter + self.qoe_parameter

    @property
    def is_equation(self) -> bool:
        return self.data_type.lower() == "equation"


def as_number(value: str) -> float | None:
    """A point's value is text. One that is no finite number is a label."""
    return float(value) if _NUMBER.fullmatch(value) and math.isfinite(float(value)) else None
