"""Which sessions a listing, a summary or an export is about."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any, get_args

import sqlalchemy as sa

from storage.errors import InputError
from storage.query.times import parse_moment
from storage.schema import IsJson, indexed_start, sessions
from storage.session import SAMPLE, Origin, Status

Moment = str | date | timedelta | None
Names = str | Iterable[str] | None


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Any one of a field's values will do, and all fields must fit. `until` is not included."""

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
        c = sessions.c
        found: list[sa.ColumnElement[bool]] = [
            tag_value(name).in_(values) for name, values in self.tags.items()
        ]
        for column, names in ((c.target, self.targets), (c.probe, self.probes)):
            found += [indexed_start(column, names)] if names else []
        optional = (
            c.origin != SAMPLE if self.without_sample else None,
            None if self.id is None else c.id == self.id,
            None if self.since is None else c.started_at >= self.since,
            None if self.until is None else c.started_at < self.until,
            c.status.in_(self.statuses) if self.statuses else None,
            None if self.origin is None else c.origin == self.origin,
            None if self.min_mos is None else c.mos >= self.min_mos,
            None if self.max_mos is None else c.mos <= self.max_mos,
        )
        return found + [condition for condition in optional if condition is not None]


EVERYTHING = Selection()


def tag_value(name: str) -> sa.ColumnElement[Any]:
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
    """From what a user typed. `zone` is that of times which name none."""
    tags: dict[str, list[str]] = {}
    for pair in _names([f"{k}={v}" for k, v in tag.items()] if isinstance(tag, Mapping) else tag):
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise InputError(f"a tag is given as NAME=VALUE, not {pair!r}")
        tags.setdefault(name.strip(), []).append(value.strip())
    for mos in (min_mos, max_mos):
        if mos is not None and not 1 <= mos <= 5:
            raise InputError(f"a MOS lies between 1 and 5, not at {mos:g}")
    if (min_mos or 1) > (max_mos or 5):
        raise InputError("the least MOS is above the greatest")
    selection = Selection(
        since=None if since is None else parse_moment(since, zone),
        until=None if until is None else parse_moment(until, zone, day_ends=True),
        targets=tuple(spelling for name in _names(target) for spelling in _spellings(name)),
        probes=_names(probe),
        statuses=tuple(_one_of(Status, "status", s) for text in _names(status) for s in text.split(",")),
        tags=tags,
        origin=origin and _one_of(Origin, "origin", origin),
        min_mos=min_mos,
        max_mos=max_mos,
    )
    if selection.since and selection.until and selection.since >= selection.until:
        raise InputError("the time range ends before it starts")
    return selection


def _names(given: Names) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given or ())
    if any(name != name.encode(errors="ignore").decode() for name in names):
        raise InputError("a filter is not text in UTF-8")
    return names


def _spellings(target: str) -> tuple[str, ...]:
    """A listing shows a target that is named by its URL without the scheme."""
    may_be_url = "://" not in target and ("." in target or "/" in target)
    return (target, f"https://{target}", f"http://{target}") if may_be_url else (target,)


def _one_of(options: object, what: str, text: str) -> str:
    if text.strip().lower() not in get_args(options):
        raise InputError(f"the {what} is one of {', '.join(get_args(options))}, not {text!r}")
    return text.strip().lower()
