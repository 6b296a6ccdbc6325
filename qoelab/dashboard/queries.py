"""Defines the query strings of the JSON API. The pages' forms turn what people type into the same filters."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from qoelab.api.monitoring import check_years
from qoelab.dashboard.state import DashboardState
from qoelab.wording.keywords import with_field_names
from storage.query.filters import make_selection
from storage.query.good import GoodThresholds
from storage.query.grouping import GROUPINGS
from storage.query.selection import Selection

ALL_TIME = "all"
MAX_VALUES = 100
# In a URL, the + of a time such as 18:00+01:00 becomes a space.
_SPACE_BEFORE_OFFSET = re.compile(r"(?<=:\d\d) (?=\d\d:?\d\d$)")


def with_parameter_names(message: str) -> str:
    """Rewords a message for the JSON API: a Python keyword becomes the query parameter of the same name."""
    return with_field_names(
        message, {name: name for name in PageQuery.model_fields | SummaryQuery.model_fields}
    )


def _values(description: str | None = None) -> Any:
    return Field([], max_length=MAX_VALUES, description=description)


class FilterQuery(BaseModel):
    """Holds the filters that choose sessions, as on the command line."""

    # A misspelt filter must not be silently ignored.
    model_config = ConfigDict(extra="forbid")

    since: str | None = Field(None, description="Such as 7d, yesterday, 2026-03-01 or all.")
    until: str | None = None
    timezone: str = "UTC"
    hour: list[str] = _values("From 0 to 23.")
    target: list[str] = _values()
    probe: list[str] = _values()
    tag: list[str] = _values("NAME=VALUE")
    host: list[str] = _values()
    player: list[str] = _values()
    status: list[str] = _values()
    cause: list[str] = _values()
    cache_status: list[str] = _values()
    rendition: list[str] = _values("Such as 720p.")
    origin: str | None = None
    min_mos: float | None = None
    max_mos: float | None = None
    stalled: bool | None = None
    errors: bool | None = None
    live: bool | None = None
    good: bool | None = None
    good_startup_s: float | None = None
    good_mos: float | None = None
    good_score: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, parameters: Mapping[str, Any]) -> dict[str, Any]:
        filled = {}
        for name, value in parameters.items():
            if isinstance(value, list):
                filled[name] = [item for item in value if item]
            elif value != "":
                filled[name] = value
        return filled

    @property
    def is_all_time(self) -> bool:
        return self.since == ALL_TIME

    def parse(self, thresholds: GoodThresholds) -> Selection:
        """Returns what the filters choose, with `thresholds` where they give none. Raises InputError."""
        filters: dict[str, Any] = {f"good_{name}": value for name, value in vars(thresholds).items()}
        filters |= self.model_dump(include=set(FilterQuery.model_fields), exclude_none=True)
        if self.is_all_time:
            del filters["since"]
        for name in filters.keys() & {"since", "until"}:
            filters[name] = _SPACE_BEFORE_OFFSET.sub("+", filters[name])
        selection = make_selection(**filters)
        check_years(selection)
        return selection

    def selection(self, state: DashboardState) -> Selection:
        """Returns the chosen sessions of the dashboard's store. Without `since`, the time has no start."""
        return state.store().hide_sample_by_default(self.parse(state.thresholds))


class PageQuery(FilterQuery):
    """Asks for one page of a listing."""

    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = Field(None, description="The `next` of the page before.")


class SummaryQuery(FilterQuery):
    """Asks for the aggregates of groups."""

    by: list[str] = Field(["target"], max_length=3, description=f"Any of {', '.join(GROUPINGS)}.")
