"""The options that choose sessions, for every command that reads many."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Filters = dict[str, Any]


def _option(kind: Any, text: str, metavar: str) -> Any:
    return Annotated[kind | None, typer.Option(help=text, metavar=metavar, rich_help_panel="Which sessions")]


_OPTIONS = {
    "since": _option(str, "Such as 7d, 2026-03-01 or 2026-03-01T18:00+01:00; by default in UTC.", "TIME"),
    "until": _option(str, "The same; a date includes its whole day.", "TIME"),
    "target": _option(list[str], "May be repeated.", "NAME"),
    "probe": _option(list[str], "May be repeated.", "NAME"),
    "tag": _option(list[str], "A tag of the probe. May be repeated.", "NAME=VALUE"),
    "status": _option(list[str], "ok, failed or invalid. May be repeated.", "STATUS"),
    "origin": _option(str, "measured or imported.", "ORIGIN"),
    "min_mos": _option(float, "Scored at least this.", "MOS"),
    "max_mos": _option(float, "Scored at most this.", "MOS"),
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options to a command, whose first parameter gets them as the arguments of `make_selection`."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        filters = {name: given.pop(name) for name in _OPTIONS}
        command(filters, **given)

    own = list(inspect.signature(command).parameters.values())[1:]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return run
