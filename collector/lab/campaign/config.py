"""Reads and checks a campaign's TOML file. docs/lab.md describes the keys."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from collector.daemon.config.values import Name, Seconds
from collector.errors import PlanError
from collector.lab.ladder import DEFAULT_RUNGS
from collector.lab.links.builder import LINK_PARAMETERS, check_parameters
from collector.recorder.toml_tables import StringList, TomlTable, read_toml
from storage.files.validation import describe_toml_errors
from storage.lab import Link

MAX_BYTES = 1_000_000


def _as_range(value: Any) -> Any:
    """Returns [low, high]. A single number stands for both ends."""
    ends = value if isinstance(value, list) else [value, value]
    are_two_numbers = len(ends) == 2 and all(type(end) in (int, float) for end in ends)
    if not are_two_numbers or ends[0] > ends[1]:
        raise ValueError("it must be a number, or a range such as [500, 8000]")
    return ends


def _check_distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names or len({name.lower() for name in names}) < len(names):
        raise ValueError("it must name at least one, and each once")
    return names


Range = Annotated[tuple[float, float], BeforeValidator(_as_range)]
DistinctNames = Annotated[StringList, AfterValidator(_check_distinct)]


class LinkTable(TomlTable):
    """One `[[links]]` table: a kind of link, with the ranges from which its parameters are drawn.

    Attributes:
        weight: How often this table is drawn, relative to the others.
        trace: The path of a trace, or of a folder or zip file from which one is drawn.
    """

    name: Name | None = None
    weight: Annotated[float, Field(gt=0, le=1e6)] = 1
    preset: str | None = None
    trace: str | None = None
    congestion_control: str = Link.congestion_control
    kbps: Range | None = None
    rtt_ms: Range | None = None
    jitter_ms: Range | None = None
    loss_pct: Range | None = None
    queue_ms: Range | None = None
    variation: Range | None = None
    outage_s: Range | None = None
    trace_start_s: Range | None = None

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Returns the low and high end of each link parameter that the table sets."""
        return {name: getattr(self, name) for name in LINK_PARAMETERS if getattr(self, name)}

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        check_parameters({name: low for name, (low, _) in self.ranges.items()})
        check_parameters({name: high for name, (_, high) in self.ranges.items()})
        return self


class Campaign(TomlTable):
    """The settings in a campaign file.

    Attributes:
        draws: How many links are drawn.
        repeats: How often each session is run on its link.
        seconds: How long each session watches.
        ladders: The rungs (picture size and bitrate) of each bitrate ladder, by the ladder's name.
    """

    name: Name
    seed: Annotated[int, Field(strict=True)] = 0
    draws: Annotated[int, Field(strict=True, ge=1, le=100_000)]
    repeats: Annotated[int, Field(strict=True, ge=1, le=100)] = 1
    seconds: Seconds = 32
    players: DistinctNames = ("hlsjs",)
    contents: DistinctNames = ("moderate",)
    ladders: dict[Name, StringList] = Field(default={"default": DEFAULT_RUNGS}, min_length=1)
    display: str = "1920x1080"
    device: str = "pc"
    links: tuple[LinkTable, ...] = Field(min_length=1, max_length=1000)


def read_campaign(file: Path) -> Campaign:
    """Reads a campaign, or raises a PlanError that lists its mistakes. Its name defaults to the file's."""
    settings = {"name": file.stem} | read_toml(file, "campaign", MAX_BYTES)
    try:
        return Campaign.model_validate(settings)
    except ValidationError as error:
        raise PlanError(f"the campaign {file} has {describe_toml_errors(error, Campaign)}") from None
