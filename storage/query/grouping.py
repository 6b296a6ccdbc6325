"""Defines what a summary can group sessions by, finds a session's group, and selects a group's sessions."""

from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

import sqlalchemy as sa

from storage.errors import InputError
from storage.query.clock import STARTED_S
from storage.query.filters import NONE
from storage.query.selection import Selection, tag_value
from storage.query.times import parse_moment
from storage.schema import sessions

TIME_GROUPINGS = ("hour", "day", "week")
# Each other grouping but that by a tag, with the field of `Selection` that chooses its groups.
_SELECTION_FIELDS = {
    "target": "targets",
    "probe": "probes",
    "media_host": "hosts",
    "cause": "causes",
    "player": "players",
    "rendition": "renditions",
    "cache_status": "cache_statuses",
}
GROUPINGS = (*_SELECTION_FIELDS, *TIME_GROUPINGS, "tag:NAME")

GroupValue = str | int | None
# A group's value for each grouping, such as {"target": "news", "hour": 18}.
Group = dict[str, GroupValue]

TAG_PREFIX = "tag:"
# SQLite has no time zones, so the database groups by quarters of a UTC hour, and Python maps those to local
# hours and days. Every zone's hours start on such a quarter.
_QUARTER_HOUR_S = 900


def parse_grouping(text: str) -> str:
    """Returns the name of the grouping that a user typed. Raises InputError if there is no such grouping."""
    kind, _, tag = text.strip().partition(":")
    kind = kind.lower().replace("-", "_").replace(" ", "_")
    if kind == "tag" and tag:
        return TAG_PREFIX + tag
    if kind == "host":
        kind = "media_host"
    if kind not in GROUPINGS or tag:
        raise InputError(f"sessions are grouped by one of {', '.join(GROUPINGS)}, not by {text!r}")
    return kind


def is_by_tag(grouping: str) -> bool:
    return grouping.startswith(TAG_PREFIX)


def grouping_column(grouping: str) -> sa.ColumnElement[Any]:
    """Returns the SQL expression to group by. `group_value` interprets its values.

    A session may have several hosts, so `storage.query.terms` gives that expression.
    """
    if is_by_tag(grouping):
        return tag_value(grouping.removeprefix(TAG_PREFIX))
    if grouping in TIME_GROUPINGS:
        return STARTED_S // _QUARTER_HOUR_S
    return sessions.c.video_height_px if grouping == "rendition" else sessions.c[grouping]


def group_value(grouping: str, sql_value: Any, zone: tzinfo) -> GroupValue:
    """Turns a value of `grouping_column` into a name, a height, or an hour, ISO date or week in `zone`."""
    if sql_value is None or (grouping == "rendition" and isinstance(sql_value, int)):
        return sql_value
    if grouping not in TIME_GROUPINGS:
        return str(sql_value)
    local_time = datetime.fromtimestamp(sql_value * _QUARTER_HOUR_S, zone)
    if grouping == "week":
        return f"{local_time:%G-W%V}"
    return local_time.hour if grouping == "hour" else local_time.date().isoformat()


def group_label(grouping: str, value: GroupValue) -> str:
    """Returns a group's value as a person reads it."""
    if value is None:
        return NONE
    return f"{value}p" if grouping == "rendition" else str(value)


def select_group(selection: Selection, group: Group) -> Selection:
    """Returns the sessions behind one group of a summary of `selection`."""
    for grouping, value in group.items():
        if grouping in ("day", "week"):
            first_day = date.fromisoformat(str(value))
            next_day = first_day + timedelta(days=7 if grouping == "week" else 1)
            since, until = parse_moment(first_day, selection.zone), parse_moment(next_day, selection.zone)
            selection = select_time(selection, since, until)
        else:
            selection = select_values(selection, grouping, (value,))
    return selection


def select_values(selection: Selection, grouping: str, values: tuple[Any, ...]) -> Selection:
    """Returns the selection with these values as its filter for a grouping other than by day or week."""
    if is_by_tag(grouping):
        return replace(selection, tags={**selection.tags, grouping.removeprefix(TAG_PREFIX): list(values)})
    changes: dict[str, Any] = {"hours" if grouping == "hour" else _SELECTION_FIELDS[grouping]: values}
    return replace(selection, **changes)


def select_time(selection: Selection, since: datetime, until: datetime) -> Selection:
    """Returns the part of the selection that lies between two times."""
    return replace(
        selection, since=max(since, selection.since or since), until=min(until, selection.until or until)
    )
