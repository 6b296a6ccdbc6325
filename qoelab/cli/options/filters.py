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
        "since": _filter(
            str,
            "Select sessions from this time on, such as 7d (ago), 2026-03-01 or"
            " 2026-03-01T18:00+01:00. The default time zone is UTC.",
            "TIME",
        ),
        "until": _filter(
            str,
            "Select sessions up to this time, written as for --since. A date includes its whole day.",
            "TIME",
        ),
        "target": _filter(list[str], "Select sessions of this target (video). May be repeated.", "NAME"),
        "probe": _filter(list[str], "Select sessions from this probe (machine). May be repeated.", "NAME"),
        "tag": _filter(list[str], "Select sessions whose probe has this tag. May be repeated.", "NAME=VALUE"),
        "status": _filter(
            list[str], "Select sessions with this status: ok, failed or invalid. May be repeated.", "STATUS"
        ),
        "origin": _filter(str, "Select sessions of this origin: measured, imported or sample.", "ORIGIN"),
        "min_mos": _filter(float, "Select sessions with at least this MOS.", "MOS"),
        "max_mos": _filter(float, "Select sessions with at most this MOS.", "MOS"),
    }
)
