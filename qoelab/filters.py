"""The options that choose sessions, for every command that reads many."""

from functools import partial
from typing import Any

from qoelab.option_groups import option, with_options

# The arguments of `make_selection`.
Filters = dict[str, Any]

_option = partial(option, panel="Which sessions")
_OPTIONS = {
    "since": _option(str, "Such as 7d, 2026-03-01 or 2026-03-01T18:00+01:00; by default in UTC.", "TIME"),
    "until": _option(str, "The same; a date includes its whole day.", "TIME"),
    "target": _option(list[str], "May be repeated.", "NAME"),
    "probe": _option(list[str], "May be repeated.", "NAME"),
    "tag": _option(list[str], "A tag of the probe. May be repeated.", "NAME=VALUE"),
    "status": _option(list[str], "ok, failed or invalid. May be repeated.", "STATUS"),
    "origin": _option(str, "measured, imported or sample.", "ORIGIN"),
    "min_mos": _option(float, "Scored at least this.", "MOS"),
    "max_mos": _option(float, "Scored at most this.", "MOS"),
}
with_filters = with_options(_OPTIONS)
