"""The filters in a URL."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, model_validator

from storage.query.selection import Selection, make_selection
from storage.query.times import parse_zone
from storage.store import Store

ALL = "all"
USUAL_SPAN = timedelta(days=7)
_MOST_VALUES = 100


class Form(BaseModel):
    """A misspelt name must not pass for no filter."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        kept = {
            name: [v for v in value if v] if isinstance(value, list) else value
            for name, value in given.items()
        }
        return {name: value for name, value in kept.items() if value != ""}


class Filters(Form):
    since: str | None = Field(None, description="Such as 7d, 2026-03-01 or all.")
    until: str | None = None
    target: list[str] = Field([], max_length=_MOST_VALUES)
    probe: list[str] = Field([], max_length=_MOST_VALUES)
    tag: list[str] = Field([], max_length=_MOST_VALUES, description="NAME=VALUE")
    status: list[str] = Field([], max_length=3)
    origin: str | None = None
    min_mos: float | None = None
    max_mos: float | None = None
    timezone: str = "UTC"

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo("UTC") if self.timezone == "UTC" else parse_zone(self.timezone)

    def selection(self, store: Store) -> Selection:
        given = self.model_dump(include=set(Filters.model_fields) - {"timezone"})
        given["since"] = None if self.since == ALL else self.since
        return store.keeping_sample_apart(make_selection(**given, zone=self.zone))

    def recent(self, store: Store) -> Selection:
        """With no start, the usual span up to the newest session."""
        selection = self.selection(store)
        if self.since is None and (newest := store.latest(1, selection)):
            return replace(selection, since=newest[0].started_at - USUAL_SPAN)
        return selection


class Paged(Filters):
    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = Field(None, description="The `next` of the page before.")
