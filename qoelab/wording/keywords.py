"""Rewrites the Python keywords in messages as command-line flags, or as the labels of form fields.

Errors and notes name an option as a Python keyword in backticks: `min_mos=`, `force=True`, `probe="sample"`.
"""

import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

_KEYWORD = re.compile(r"`(?P<name>[a-z][a-z0-9_]*)=(?P<value>[^`]*)`")
# The keys under which an answer holds sentences for the user. Everything else in it is data.
_NOTE_KEYS = {"note", "notes", "left_out", "findings", "faults", "reason", "errors", "detail", "mend"}

_Answer = TypeVar("_Answer")


def with_flags(message: str) -> str:
    """Returns the message with a flag for each keyword: `min_mos=3` becomes --min-mos 3."""
    return with_field_names(message, {})


def with_field_names(message: str, field_names: Mapping[str, str]) -> str:
    """Returns the message with each keyword under its name in `field_names`, or else as a flag."""

    def reword(keyword: re.Match[str]) -> str:
        flag = "--" + keyword["name"].replace("_", "-")
        name = field_names.get(keyword["name"], flag)
        value = keyword["value"].strip('"')
        return name if value in ("", "True") else f"{name} {value}"

    return _KEYWORD.sub(reword, message)


def with_flags_in_notes(answer: _Answer) -> _Answer:
    """Returns a copy of a JSON-like answer with `with_flags` applied to its notes, at any depth."""
    return cast(_Answer, _reworded(answer, is_note=False))


def _reworded(value: Any, *, is_note: bool) -> Any:
    if isinstance(value, dict):
        return {key: _reworded(item, is_note=is_note or key in _NOTE_KEYS) for key, item in value.items()}
    if isinstance(value, list):
        return [_reworded(item, is_note=is_note) for item in value]
    if isinstance(value, str) and is_note:
        return with_flags(value)
    return value
