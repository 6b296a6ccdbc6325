"""The filters in a URL."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, model_validator

from storage.errors import InputError
from storage.query.selection import Selection, make_selection
from storage.query.times import parse_zone
from storage.session import SAMPLE
from storage.store import Store

ALL = "all"
USUAL_SPAN = timedelta(days=7)
CLOCK_SLACK = timedelta(minutes=5)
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
        for name in ("since", "until"):  # in a URL, a zone's + becomes a space
            given[name] = given[name] and re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", given[name])
        chosen = make_selection(**given | ({"since": None} if self.since == ALL else {}), zone=self.zone)
        if any(moment and not 1 < moment.year < 9999 for moment in (chosen.since, chosen.until)):
            raise InputError("a time must lie in the years 2 to 9998")
        return store.keeping_sample_apart(chosen)

    def recent(self, store: Store) -> tuple[Selection, datetime | None]:
        """With no start, the usual span up to the store's newest session, whose time is given too.

        No filter moves it. A session that a wrong clock dated in the future shows only with `all`.
        """
        chosen = self.selection(store)
        if self.since != ALL:
            chosen = replace(chosen, until=chosen.until or datetime.now(UTC) + CLOCK_SLACK)
        of_sample = SAMPLE in (*chosen.probes, chosen.origin)
        anyone = Selection(until=chosen.until, without_sample=chosen.without_sample)
        newest = next((each.started_at for each in store.latest(1, chosen if of_sample else anyone)), None)
        return replace(chosen, since=newest - USUAL_SPAN) if newest and not self.since else chosen, newest


class Paged(Filters):
    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = Field(None, description="The `next` of the page before.")
