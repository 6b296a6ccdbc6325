"""Defines the options that choose sessions, for every command that reads many."""

from functools import partial
from typing import TypedDict

from qoelab.cli.options.groups import option, with_options


class FilterOptions(TypedDict):
    """Holds the values of these options, which are the keywords of `make_selection`."""

    since: str | None
    until: str | None
    target: list[str] | None
    probe: list[str] | None
    tag: list[str] | None
    status: list[str] | None
    origin: str | None
    min_mos: float | None
    max_mos: float | None


_filter = partial(option, panel="Which sessions")
with_filters = with_options(
    {
        "since": _filter(str, "Such as 7d, 2026-03-01 or 2026-03-01T18:00+01:00; by default in UTC.", "TIME"),
        "until": _filter(str, "The same; a date includes its whole day.", "TIME"),
        "target": _filter(list[str], "May be repeated.", "NAME"),
        "probe": _filter(list[str], "May be repeated.", "NAME"),
        "tag": _filter(list[str], "A tag of the probe. May be repeated.", "NAME=VALUE"),
        "status": _filter(list[str], "ok, failed or invalid. May be repeated.", "STATUS"),
        "origin": _filter(str, "measured, imported or sample.", "ORIGIN"),
        "min_mos": _filter(float, "Scored at least this.", "MOS"),
        "max_mos": _filter(float, "Scored at most this.", "MOS"),
    }
)
