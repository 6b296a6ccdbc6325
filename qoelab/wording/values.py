"""Formats single values for a person to read."""

import re

_SHORT_ID_LENGTH = 8
# The C0 and C1 control characters, and those that override the direction of text.
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Replaces each control character with a space, so that untrusted text cannot control the terminal."""
    return _CONTROL_CHARACTER.sub(" ", text)


def number(value: float | None, decimals: int = 0, unit: str = "") -> str:
    """Returns a number such as "1,234.5 s", or a dash for None."""
    return "-" if value is None else f"{value:,.{decimals}f}{unit}"


def counted(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 record" or "1,200 records"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def short_id(session_id: str) -> str:
    """Returns the start of a session's id, which every command accepts in place of the whole."""
    return session_id[:_SHORT_ID_LENGTH]


def without_scheme(target: str) -> str:
    return target.removeprefix("https://").removeprefix("http://")
