"""Lets several commands share a whole group of options, which Typer cannot do by itself."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

CommandFunction = Callable[..., None]


def option(value_type: Any, help_text: str, metavar: str, panel: str) -> Any:
    """Returns the annotation of one option in a group. Its value is None unless the user gives it."""
    return Annotated[value_type | None, typer.Option(help=help_text, metavar=metavar, rich_help_panel=panel)]


def with_options(options: dict[str, Any]) -> Callable[[CommandFunction], CommandFunction]:
    """Returns a decorator that adds these options to a command, given as annotations by name.

    The command gets their values as one dict, in its first parameter. Typer reads a function's signature,
    so the wrapper's signature has the options in place of that parameter.
    """

    def decorate(command: CommandFunction) -> CommandFunction:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            group = {name: arguments.pop(name) for name in options}
            command(group, **arguments)

        parameters = list(inspect.signature(command).parameters.values())[1:]
        for name, annotation in options.items():
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate
