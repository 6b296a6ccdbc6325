"""Defines what a summary can group sessions by, and finds a session's group."""

from datetime import datetime, tzinfo
from typing import Any

import sqlalchemy as sa

from storage.errors import InputError
from storage.query.selection import tag_value
from storage.schema import sessions

GROUPINGS = ("target", "probe", "media_host", "hour", "day", "tag:NAME")

GroupValue = str | int | None
# A group's value for each grouping, such as {"target": "news", "hour": 18}.
Group = dict[str, GroupValue]

_TAG_PREFIX = "tag:"
_TIME_GROUPINGS = ("hour", "day")
# SQLite has no time zones, so the database groups by quarters of a UTC hour, and Python maps those to local
# hours and days. Every zone's hours start on such a quarter.
_QUARTER_HOUR_S = 900


def parse_grouping(text: str) -> str:
    """Returns the name of the grouping that a user typed. Raises InputError if there is no such grouping."""
    kind, _, tag = text.strip().partition(":")
    kind = kind.lower().replace("-", "_").replace(" ", "_")
    if kind == "tag" and tag:
        return _TAG_PREFIX + tag
    if kind not in GROUPINGS or tag:
        raise InputError(f"sessions are grouped by one of {', '.join(GROUPINGS)}, not by {text!r}")
    return kind


def is_by_tag(grouping: str) -> bool:
    return grouping.startswith(_TAG_PREFIX)


def grouping_column(grouping: str, *, sqlite: bool) -> sa.ColumnElement[Any]:
    """Returns the SQL expression to group by. `group_value` interprets its values."""
    if is_by_tag(grouping):
        return tag_value(grouping.removeprefix(_TAG_PREFIX))
    if grouping not in _TIME_GROUPINGS:
        return sessions.c[grouping]
    if not sqlite:
        return sa.literal_column(f"floor(date_part('epoch', started_at) / {_QUARTER_HOUR_S})")
    # The fraction of a second is cut off, because SQLite could round it up into the next hour.
    epoch_s = "CAST(strftime('%s', substr(started_at, 1, 19)) AS INTEGER)"
    return sa.literal_column(f"{epoch_s} / {_QUARTER_HOUR_S}")


def group_value(grouping: str, sql_value: Any, zone: tzinfo) -> GroupValue:
    """Turns a value of `grouping_column` into a name, an hour of the day in `zone`, or an ISO date there."""
    if grouping not in _TIME_GROUPINGS:
        return None if sql_value is None else str(sql_value)
    local_time = datetime.fromtimestamp(sql_value * _QUARTER_HOUR_S, zone)
    return local_time.hour if grouping == "hour" else local_time.date().isoformat()
