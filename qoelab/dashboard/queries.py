"""Parses the query strings of the pages and the JSON API, and names their parameters in messages."""

import re
from collections.abc import Mapping
from datetime import MAXYEAR, MINYEAR
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from qoelab.api.monitoring import RecentSelection, recent_selection
from qoelab.wording.keywords import with_field_names
from storage.errors import InputError
from storage.query.filters import make_selection
from storage.query.selection import Selection
from storage.query.times import parse_zone
from storage.store import Store

# The label of each parameter's field in a form.
FILTER_LABELS = {
    "since": "Since",
    "until": "Until",
    "target": "Target",
    "probe": "Probe",
    "tag": "Tag",
    "status": "Status",
    "origin": "Origin",
    "min_mos": "MOS from",
    "max_mos": "MOS up to",
    "timezone": "Time zone",
}
TRANSLATE_LABELS = {
    "throughput_kbps": "Capacity, kbit/s",
    "rtt_ms": "Idle round trip, ms",
    "loss_pct": "Loss, %",
    "mos": "MOS to reach",
    "device": "Device",
    "profile": "Profile",
    "player": "Player",
    "content": "Content",
}

_ALL_TIME = "all"
_MAX_VALUES = 100
# In a URL, the + of a time such as 18:00+01:00 becomes a space.
_SPACE_BEFORE_OFFSET = re.compile(r"(?<=:\d\d) (?=\d\d:?\d\d$)")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}\b)")


def with_labels(message: str, labels: Mapping[str, str]) -> str:
    """Rewords a message for a page: each Python keyword in `labels` becomes its field's label, in quotes."""
    return with_field_names(message, {name: f"“{label}”" for name, label in labels.items()})


def with_parameter_names(message: str) -> str:
    """Rewords a message for the JSON API: a Python keyword becomes the query parameter of the same name."""
    return with_field_names(
        message, {name: name for name in PageQuery.model_fields | SummaryQuery.model_fields}
    )


class FormQuery(BaseModel):
    """Refuses unknown parameters, so that a misspelt filter is not silently ignored."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Drops the empty fields, which a browser sends too."""
        filled = {}
        for name, value in parameters.items():
            if isinstance(value, list):
                filled[name] = [item for item in value if item]
            elif value != "":
                filled[name] = value
        return filled


class FilterQuery(FormQuery):
    """Holds the filters that choose sessions, as on the command line."""

    since: str | None = Field(None, description="Such as 7d, 2026-03-01 or all.")
    until: str | None = None
    target: list[str] = Field([], max_length=_MAX_VALUES)
    probe: list[str] = Field([], max_length=_MAX_VALUES)
    tag: list[str] = Field([], max_length=_MAX_VALUES, description="NAME=VALUE")
    status: list[str] = Field([], max_length=3)
    origin: str | None = None
    min_mos: float | None = None
    max_mos: float | None = None
    timezone: str = "UTC"

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo("UTC") if self.timezone == "UTC" else parse_zone(self.timezone)

    def selection(self, store: Store) -> Selection:
        """Returns the sessions that the filters choose. Without `since`, the time range has no start."""
        selection = make_selection(
            since=None if self.since == _ALL_TIME else _with_plus_restored(self.since),
            until=_with_plus_restored(self.until),
            target=self.target,
            probe=self.probe,
            tag=self.tag,
            status=self.status,
            origin=self.origin,
            min_mos=self.min_mos,
            max_mos=self.max_mos,
            timezone=self.zone,
        )
        for moment in (selection.since, selection.until):
            if moment and moment.year in (MINYEAR, MAXYEAR):  # Showing it in another zone could overflow.
                raise InputError("a time must lie in the years 2 to 9998")
        return store.hide_sample_by_default(selection)

    def recent(self, store: Store) -> RecentSelection:
        """Returns the selection, limited to the store's last week of sessions if `since` was not given."""
        return recent_selection(store, self.selection(store), all_time=self.since == _ALL_TIME)


class PageQuery(FilterQuery):
    """Asks for one page of a listing."""

    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = Field(None, description="The `next` of the page before.")


class SummaryQuery(FilterQuery):
    """Asks the JSON API for the aggregates of groups."""

    by: list[str] = Field(
        ["target"], max_length=3, description="target, probe, media_host, hour, day or tag:NAME."
    )


class OverviewQuery(FilterQuery):
    """Asks for the overview, with a line for each target or for each probe."""

    by: Literal["target", "probe"] = "target"


class ComparisonQuery(FilterQuery):
    """Asks for a comparison of groups. `figure` is the metric to compare."""

    by: str = "probe"
    figure: Literal[
        "mos", "failure_pct", "startup_delay_s", "stall_count", "stalled_pct", "video_bitrate_kbps"
    ] = "mos"


def _without_thousands_separators(value: object) -> object:
    """Lets a visitor paste a number such as 3,000, as the pages print it."""
    return _THOUSANDS_SEPARATOR.sub("", value) if isinstance(value, str) else value


class TranslateQuery(FormQuery):
    """Holds the keywords of `qoelab.translate`."""

    mos: float | None = None
    throughput_kbps: Annotated[float | None, BeforeValidator(_without_thousands_separators)] = None
    rtt_ms: float | None = None
    loss_pct: float | None = None
    profile: str | None = None
    device: str | None = None
    player: str | None = None
    content: str | None = None


def _with_plus_restored(time: str | None) -> str | None:
    return None if time is None else _SPACE_BEFORE_OFFSET.sub("+", time)
