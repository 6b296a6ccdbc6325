"""What the probe sends. It runs in a page that we do not control, so its reports are validated."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, TypeAdapter

Count = Annotated[int, Field(ge=0, lt=2**31)]
Seconds = Annotated[float, Field(gt=-1e11, lt=1e11)]
Pixels = Annotated[float, Field(ge=0, lt=1e6)]


class _Report(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    time: Seconds


class ElementReport(_Report):
    kind: Literal["element"]
    element: Count
    type: str
    source: str | None
    media_time: Seconds
    duration: float | None
    has_metadata: bool
    buffered: Seconds
    next_buffered: Seconds | None
    paused: bool
    downloading: bool
    rate: float
    has_picture: bool
    muted: bool
    loop: bool
    is_player: bool
    audio_decoded: bool
    appeared: Seconds | None
    area: Count
    picture: tuple[Pixels, Pixels]
    ad: bool
    error: str | None
    frames: list[tuple[Seconds, Seconds, Count, Count, Count]]


class AppendReport(_Report):
    kind: Literal["append"]
    source: str
    buffer: Count
    type: str
    offset: Seconds
    window_start: Seconds
    window_end: float | None
    size: Count
    marks: list[Base64Bytes] = Field(max_length=16)
    parts: list[Base64Bytes]


class BadAppendReport(_Report):
    kind: Literal["bad_append"]
    source: str


class PageReport(_Report):
    kind: Literal["page"]
    title: str
    url: str
    viewport: tuple[Count, Count]
    zoom: float = Field(gt=0, lt=100)
    controls: list[str]


class ControlsReport(_Report):
    kind: Literal["controls"]
    controls: list[str]


class PressedReport(_Report):
    kind: Literal["pressed"]
    control: str


class SelectorReport(_Report):
    kind: Literal["selector"]
    selector: str


class CodecReport(_Report):
    kind: Literal["codec"]
    type: str
    supported: bool


class DrmReport(_Report):
    kind: Literal["drm"]
    system: str
    granted: bool


class PlayerReport(_Report):
    kind: Literal["player"]
    error: str


Report = (
    ElementReport
    | AppendReport
    | BadAppendReport
    | PageReport
    | ControlsReport
    | PressedReport
    | SelectorReport
    | CodecReport
    | DrmReport
    | PlayerReport
)
REPORT: TypeAdapter[Report] = TypeAdapter(Annotated[Report, Field(discriminator="kind")])
