"""Turns the filters that a user gives into a `Selection`, and a selection back into such filters."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, timedelta, tzinfo
from typing import Any, TypedDict, Unpack, cast, get_args

from storage.errors import InputError
from storage.query.good import DEFAULT_THRESHOLDS, GoodThresholds, Score
from storage.query.selection import Selection
from storage.query.times import parse_moment, parse_zone
from storage.session import CacheStatus, CauseKind, Origin, Status

Moment = str | date | timedelta | None
Names = str | Iterable[str] | None
Numbers = str | int | Iterable[str | int] | None

# How the group of the sessions without a value is shown, and how a filter asks for them.
NONE = "(none)"


class Filters(TypedDict, total=False):
    """The filters as a user gives them. One that takes names takes one or several, and matches any.

    `tag`, `cause`, `host`, `player`, `cache_status` and `rendition` also take "(none)".

    Attributes:
        since: An ISO date or time, or how long ago, such as "7d".
        until: The same. A bare date includes its whole day.
        target: A target that is a URL may lack its scheme.
        tag: "NAME=VALUE", or a mapping of names to values.
        host: A host that served played media or was at fault.
        rendition: The height that played for longest, such as "720p".
        hour: An hour of the day.
        errors: Whether a request or the player reported an error.
        good_startup_s: This and the next two are the fields of `GoodThresholds`.
        timezone: The zone of `hour`, and of times that name none. The default is UTC.
    """

    since: Moment
    until: Moment
    target: Names
    probe: Names
    status: Names
    tag: Names
    origin: str | None
    min_mos: float | None
    max_mos: float | None
    cause: Names
    host: Names
    player: Names
    cache_status: Names
    rendition: Numbers
    hour: Numbers
    stalled: bool | None
    errors: bool | None
    live: bool | None
    good: bool | None
    good_startup_s: float | None
    good_mos: float | None
    good_score: str | None
    timezone: str | tzinfo | None


def make_selection(**filters: Unpack[Filters]) -> Selection:
    """Checks the filters, and returns their selection.

    Raises:
        InputError: A filter is unknown or malformed, or a range is empty.
    """
    if unknown := sorted(filters.keys() - Filters.__annotations__.keys()):
        raise InputError(f"{unknown[0]!r} is not one of the filters {', '.join(Filters.__annotations__)}")
    zone = filters.get("timezone") or UTC
    if not isinstance(zone, tzinfo):
        zone = UTC if zone == "UTC" else parse_zone(str(zone))
    since, until, origin = filters.get("since"), filters.get("until"), filters.get("origin")
    _check_mos_range(filters.get("min_mos"), filters.get("max_mos"))
    _check_switches(**{name: filters.get(name) for name in ("stalled", "errors", "live", "good")})
    selection = Selection(
        since=None if since is None else parse_moment(since, zone),
        until=None if until is None else parse_moment(until, zone, end_of_day=True),
        targets=tuple(spelling for name in _as_texts(filters.get("target")) for spelling in _spellings(name)),
        probes=_as_texts(filters.get("probe")),
        statuses=tuple(_one_of(Status, "status", word) for word in _as_words(filters.get("status"))),
        tags=_parse_tags(filters.get("tag")),
        origin=_one_of(Origin, "origin", origin) if origin else origin,
        min_mos=filters.get("min_mos"),
        max_mos=filters.get("max_mos"),
        causes=_parse_choices(CauseKind, "cause", filters.get("cause")),
        hosts=tuple(map(_none_or, _as_texts(filters.get("host")))),
        players=tuple(map(_none_or, _as_texts(filters.get("player")))),
        cache_statuses=_parse_choices(CacheStatus, "cache status", filters.get("cache_status")),
        renditions=tuple(map(_parse_rendition, _as_words(filters.get("rendition")))),
        hours=tuple(map(_parse_hour, _as_words(filters.get("hour")))),
        stalled=filters.get("stalled"),
        has_errors=filters.get("errors"),
        live=filters.get("live"),
        good=filters.get("good"),
        thresholds=_parse_thresholds(filters),
        zone=zone,
    )
    if selection.since and selection.until and selection.since >= selection.until:
        raise InputError("the time range ends before it starts")
    return selection


def check_thresholds_are_used(selection: Selection) -> None:
    """Raises InputError if the limits of a good session were set where they choose no session."""
    if selection.good is None and selection.thresholds != DEFAULT_THRESHOLDS:
        raise InputError("the limits of a good session choose sessions only with --good or --no-good")


def filters_of(selection: Selection) -> Filters:
    """Returns the filters that give this selection, as plain values for a link, a command or JSON.

    What is at its default is left out. So are `id` and `without_sample`, which no filter sets.
    """

    def texts(values: Iterable[object]) -> list[str]:
        return [NONE if value is None else str(value) for value in values]

    filters: dict[str, Any] = {
        "since": selection.since and selection.since.isoformat().replace("+00:00", "Z"),
        "until": selection.until and selection.until.isoformat().replace("+00:00", "Z"),
        "target": _without_added_spellings(selection.targets),
        "probe": texts(selection.probes),
        "status": texts(selection.statuses),
        "tag": [f"{name}={value}" for name, values in selection.tags.items() for value in texts(values)],
        "origin": selection.origin,
        "min_mos": selection.min_mos,
        "max_mos": selection.max_mos,
        "cause": texts(selection.causes),
        "host": texts(selection.hosts),
        "player": texts(selection.players),
        "cache_status": texts(selection.cache_statuses),
        "rendition": texts(selection.renditions),
        "hour": texts(selection.hours),
        "stalled": selection.stalled,
        "errors": selection.has_errors,
        "live": selection.live,
        "good": selection.good,
    }
    for name, value in vars(selection.thresholds).items():
        if value != getattr(DEFAULT_THRESHOLDS, name):
            filters[f"good_{name}"] = value
    if str(selection.zone) != "UTC":
        filters["timezone"] = str(selection.zone)
    return cast(Filters, {name: value for name, value in filters.items() if value not in (None, [])})


def _without_added_spellings(targets: tuple[str, ...]) -> list[str]:
    added = {spelling for target in targets for spelling in _spellings(target)[1:]}
    return [target for target in targets if target not in added]


def _parse_thresholds(filters: Filters) -> GoodThresholds:
    startup_s, mos = filters.get("good_startup_s"), filters.get("good_mos")
    return GoodThresholds(
        startup_s=DEFAULT_THRESHOLDS.startup_s if startup_s is None else startup_s,
        mos=DEFAULT_THRESHOLDS.mos if mos is None else mos,
        score=cast(Score, filters.get("good_score") or DEFAULT_THRESHOLDS.score),
    )


def _parse_tags(pairs: Names) -> dict[str, list[str | None]]:
    if isinstance(pairs, Mapping):
        pairs = [f"{name}={NONE if value is None else value}" for name, value in pairs.items()]
    tags: dict[str, list[str | None]] = {}
    for pair in _as_texts(pairs):
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise InputError(f"a tag is given as NAME=VALUE, not {pair!r}")
        tags.setdefault(name.strip(), []).append(_none_or(value.strip()))
    return tags


def _check_mos_range(min_mos: float | None, max_mos: float | None) -> None:
    for mos in (min_mos, max_mos):
        if mos is not None and not 1 <= mos <= 5:
            raise InputError(f"a MOS lies between 1 and 5, not at {mos:g}")
    if min_mos is not None and max_mos is not None and min_mos > max_mos:
        raise InputError("the least MOS is above the greatest")


def _parse_choices(literal_type: object, what: str, texts: Names) -> tuple[str | None, ...]:
    return tuple(None if word == NONE else _one_of(literal_type, what, word) for word in _as_words(texts))


def _parse_rendition(word: str) -> int | None:
    if word == NONE:
        return None
    if not re.fullmatch("[0-9]{1,6}[pP]?", word):
        raise InputError(f"a rendition is a height such as 720p, not {word!r}")
    return int(word.rstrip("pP"))


def _parse_hour(word: str) -> int:
    if not re.fullmatch("[01]?[0-9]|2[0-3]", word):
        raise InputError(f"an hour of the day is from 0 to 23, not {word!r}")
    return int(word)


def _check_switches(**switches: object) -> None:
    for name, value in switches.items():
        if value not in (None, True, False):
            raise InputError(f"the filter {name} is True, False or None, not {value!r}")


def _none_or(name: str) -> str | None:
    return None if name == NONE else name


def _as_words(value: Numbers) -> list[str]:
    """Returns the values of a filter whose values may also be joined by commas."""
    values = [value] if isinstance(value, str | int) else value or ()
    return [word.strip() for text in values for word in str(text).split(",")]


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
