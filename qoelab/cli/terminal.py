"""Prints results on standard output and everything else on standard error, and ends commands."""

import io
import json
import sys
from typing import NoReturn

import typer
from rich.console import Console

from qoelab.wording.keywords import with_flags
from qoelab.wording.values import plain

# The exit statuses.
FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130

# The console's width when stdout is a file or a pipe. It is large so that lines are not wrapped.
_PIPE_WIDTH = 400

# Markup is off because URLs, titles and error texts come from outside and must stay text.
out = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def escape_unencodable_output() -> None:
    """Makes stdout print an escape, as stderr does, for a character that the locale's encoding lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def print_lines(*lines: str, style: str | None = None) -> None:
    """Prints lines of a result, without wrapping and without control characters."""
    for line in lines:
        out.print(plain(line), style=style, soft_wrap=True)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, allow_nan=False))


def print_note(message: str, style: str | None = None) -> None:
    """Prints a remark on standard error. A Python keyword in it, such as `seed=`, is shown as its flag."""
    err.print(plain(with_flags(message)), style=style, soft_wrap=True)


def print_error(message: str) -> None:
    print_note(f"qoelab: {message}", style="red")


def fail(message: str, status: int = BAD_INPUT) -> NoReturn:
    """Prints an error, and ends the command with this exit status."""
    print_error(message)
    raise typer.Exit(status)
