"""A campaign's TOML file. docs/lab.md describes the keys."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from collector.daemon.config.values import Name, Seconds
from collector.errors import PlanError
from collector.lab.ladder import DEFAULT_RUNGS
from collector.lab.links.making import FIGURES, check_figures
from collector.recorder.toml_tables import Texts, TomlTable, read_toml
from storage.files.validation import toml_faults
from storage.lab import Link

MAX_BYTES = 1_000_000


def _as_range(value: Any) -> Any:
    ends = value if isinstance(value, list) else [value, value]
    if len(ends) != 2 or not all(type(end) in (int, float) for end in ends) or ends[0] > ends[1]:
        raise ValueError("it must be a number, or a range such as [500, 8000]")
    return ends


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names or len({name.lower() for name in names}) < len(names):
        raise ValueError("it must name at least one, and each once")
    return names


Range = Annotated[tuple[float, float], BeforeValidator(_as_range)]
Choices = Annotated[Texts, AfterValidator(_distinct)]


class LinkTable(TomlTable):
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
        return {name: ends for name in FIGURES if (ends := getattr(self, name))}

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        for end in (0, 1):
            check_figures({name: ends[end] for name, ends in self.ranges.items()})
        return self


class Campaign(TomlTable):
    name: Name
    seed: Annotated[int, Field(strict=True)] = 0
    draws: Annotated[int, Field(strict=True, ge=1, le=100_000)]
    repeats: Annotated[int, Field(strict=True, ge=1, le=100)] = 1
    seconds: Seconds = 32
    players: Choices = ("hlsjs",)
    contents: Choices = ("moderate",)
    ladders: dict[Name, Texts] = Field(default={"default": DEFAULT_RUNGS}, min_length=1)
    display: str = "1920x1080"
    device: str = "pc"
    links: tuple[LinkTable, ...] = Field(min_length=1, max_length=1000)


def read_campaign(file: Path) -> Campaign:
    try:
        return Campaign.model_validate({"name": file.stem} | read_toml(file, "campaign", MAX_BYTES))
    except ValidationError as error:
        raise PlanError(f"the campaign {file} has {toml_faults(error, Campaign)}") from None
