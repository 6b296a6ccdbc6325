"""Lets several commands share a group of options."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Command = Callable[..., None]


def option(kind: Any, text: str, metavar: str, panel: str) -> Any:
    return Annotated[kind | None, typer.Option(help=text, metavar=metavar, rich_help_panel=panel)]


def with_options(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Adds the options to a command, whose first parameter gets their values by name. Each may be None."""

    def add(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            group = {name: given.pop(name) for name in options}
            command(group, **given)

        own = list(inspect.signature(command).parameters.values())[1:]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in options.items()
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
        return run

    return add
