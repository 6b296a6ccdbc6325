"""Defines the filters that choose sessions for a listing, a summary or an export."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any, get_args

import sqlalchemy as sa

from storage.errors import InputError
from storage.query.times import parse_moment
from storage.schema import IsJson, name_is_in, sessions
from storage.session import SAMPLE, Origin, Status

Moment = str | date | timedelta | None
Names = str | Iterable[str] | None


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A set of filters, all of which a session must pass. A filter with several values matches any one.

    Attributes:
        since: The earliest start time.
        until: The end of the time range, which is itself excluded.
        tags: For each tag's name, the values that it may have.
        without_sample: Leaves out the sessions that ship with qoelab.
    """

    id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    targets: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    tags: Mapping[str, Sequence[str]] = field(default_factory=dict)
    origin: str | None = None
    min_mos: float | None = None
    max_mos: float | None = None
    without_sample: bool = False

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        """Returns the filters as SQL conditions on the `sessions` table."""
        conditions: list[sa.ColumnElement[bool]] = []
        for name, values in self.tags.items():
            conditions.append(tag_value(name).in_(values))
        if self.targets:
            conditions.append(name_is_in(sessions.c.target, self.targets))
        if self.probes:
            conditions.append(name_is_in(sessions.c.probe, self.probes))
        if self.without_sample:
            conditions.append(sessions.c.origin != SAMPLE)
        if self.id is not None:
            conditions.append(sessions.c.id == self.id)
        if self.since is not None:
            conditions.append(sessions.c.started_at >= self.since)
        if self.until is not None:
            conditions.append(sessions.c.started_at < self.until)
        if self.statuses:
            conditions.append(sessions.c.status.in_(self.statuses))
        if self.origin is not None:
            conditions.append(sessions.c.origin == self.origin)
        if self.min_mos is not None:
            conditions.append(sessions.c.mos >= self.min_mos)
        if self.max_mos is not None:
            conditions.append(sessions.c.mos <= self.max_mos)
        return conditions


EVERYTHING = Selection()


def tag_value(name: str) -> sa.ColumnElement[Any]:
    """Returns an SQL expression for a session's tag. It is null if the tag is absent or the JSON damaged."""
    if '"' in name:
        raise InputError(f"a tag's name has no quotation mark, but {name!r} does")
    return sa.case((IsJson(sessions.c.tags), sessions.c.tags[name].as_string()))


def make_selection(
    *,
    since: Moment = None,
    until: Moment = None,
    target: Names = None,
    probe: Names = None,
    status: Names = None,
    tag: Names = None,
    origin: str | None = None,
    min_mos: float | None = None,
    max_mos: float | None = None,
    zone: tzinfo = UTC,
) -> Selection:
    """Checks the filters as a user gave them, and returns their selection.

    Args:
        since: An ISO date or time, or how long ago, such as "7d".
        until: The same. A bare date includes its whole day.
        target: One name or several. A target that is a URL may lack its scheme.
        probe: One name or several.
        status: One or several, which may also be joined by commas.
        tag: One "NAME=VALUE" or several, or a mapping of names to values.
        origin: "measured", "imported" or "sample".
        min_mos: The lowest MOS to include.
        max_mos: The highest MOS to include.
        zone: The time zone of times that name none.

    Raises:
        InputError: A filter is malformed, or a range is empty.
    """
    tags = _parse_tags(tag)
    _check_mos_range(min_mos, max_mos)
    selection = Selection(
        since=None if since is None else parse_moment(since, zone),
        until=None if until is None else parse_moment(until, zone, end_of_day=True),
        targets=tuple(spelling for name in _as_texts(target) for spelling in _spellings(name)),
        probes=_as_texts(probe),
        statuses=_parse_statuses(status),
        tags=tags,
        origin=_one_of(Origin, "origin", origin) if origin else origin,
        min_mos=min_mos,
        max_mos=max_mos,
    )
    if selection.since and selection.until and selection.since >= selection.until:
        raise InputError("the time range ends before it starts")
    return selection


def _parse_tags(pairs: Names) -> dict[str, list[str]]:
    if isinstance(pairs, Mapping):
        pairs = [f"{name}={value}" for name, value in pairs.items()]
    tags: dict[str, list[str]] = {}
    for pair in _as_texts(pairs):
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise InputError(f"a tag is given as NAME=VALUE, not {pair!r}")
        tags.setdefault(name.strip(), []).append(value.strip())
    return tags


def _check_mos_range(min_mos: float | None, max_mos: float | None) -> None:
    for mos in (min_mos, max_mos):
        if mos is not None and not 1 <= mos <= 5:
            raise InputError(f"a MOS lies between 1 and 5, not at {mos:g}")
    if min_mos is not None and max_mos is not None and min_mos > max_mos:
        raise InputError("the least MOS is above the greatest")


def _parse_statuses(statuses: Names) -> tuple[str, ...]:
    words = [word for text in _as_texts(statuses) for word in text.split(",")]
    return tuple(_one_of(Status, "status", word) for word in words)


def _as_texts(value: Names) -> tuple[str, ...]:
    names = (value,) if isinstance(value, str) else tuple(value or ())
    # Bytes on the command line that are not UTF-8 arrive as lone surrogates, which cannot be encoded.
    if any(name != name.encode(errors="ignore").decode() for name in names):
        raise InputError("a filter is not text in UTF-8")
    return names


def _spellings(target: str) -> tuple[str, ...]:
    """Returns the names that a target may be stored under. A listing shows a URL without its scheme."""
    may_be_url = "://" not in target and ("." in target or "/" in target)
    return (target, f"https://{target}", f"http://{target}") if may_be_url else (target,)


def _one_of(literal_type: object, what: str, text: str) -> str:
    word, choices = text.strip().lower(), get_args(literal_type)
    if word not in choices:
        raise InputError(f"the {what} is one of {', '.join(choices)}, not {text!r}")
    return word
