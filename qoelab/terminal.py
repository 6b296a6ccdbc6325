"""What commands print, and how they end."""

import io
import json
import re
import sys
from typing import NoReturn

import typer
from rich.console import Console

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
# Lines that go to a file or to grep should not be folded.
_PIPE_WIDTH = 400

# Markup is off because URLs, titles and error texts come from outside and must stay text.
out = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_KEYWORD = re.compile(r"`([a-z][a-z0-9_]*)=([^`]*)`")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_unencodable_output() -> None:
    """Makes stdout print an escape, as stderr does, for a character that the locale's encoding lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def plain(text: str) -> str:
    """Text from outside, without the control characters that could drive a terminal."""
    return _CONTROL.sub(" ", text)


def with_flags(message: str) -> str:
    """Rewrites each option that a message names as a Python keyword: `min_mos=3` becomes --min-mos 3."""

    def as_flag(keyword: re.Match[str]) -> str:
        flag, value = "--" + keyword[1].replace("_", "-"), keyword[2].strip('"')
        if value in ("", "True"):
            return flag
        return f"{flag} {value}"

    return _KEYWORD.sub(as_flag, message)


def say(*lines: str) -> None:
    for line in lines:
        out.print(plain(line), soft_wrap=True)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, allow_nan=False))


def fail(message: str, status: int = BAD_INPUT) -> NoReturn:
    err.print(f"qoelab: {plain(with_flags(message))}", style="red", soft_wrap=True)
    raise typer.Exit(status)
