"""Checks single values of a document. Each function returns the value, or raises an error that names it."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from scoring.p1203.records import DocumentError

MAX_ENTRIES = 200_000
MAX_SIDE_PIXELS = 16_384

_SIZE = re.compile(r"([0-9]{1,5})x([0-9]{1,5})")


def as_number(value: Any, field: str, low: float, high: float, unit: str) -> float:
    # The exact types are checked first because `isinstance(value, Real)` is far slower.
    kind = type(value)
    if (kind is float or kind is int) and low <= value <= high:
        return value  # type: ignore[no-any-return]
    if kind is not bool and isinstance(value, Real) and low <= value <= high:  # type: ignore[operator]
        return float(value)
    raise wrong_value(field, f"a number from {low:g} to {high:,.0f} {unit}", value)


def as_pixels(size: object, field: str) -> int:
    if isinstance(size, str) and (pixels := size_pixels(size)):
        return pixels
    raise wrong_value(field, f'a size such as "1920x1080", with sides of 1 to {MAX_SIDE_PIXELS:,}', size)


@lru_cache(maxsize=256)
def size_pixels(size: str) -> int:
    """Returns the number of pixels in a size such as "1920x1080", or 0 if the text is no valid size."""
    match = _SIZE.fullmatch(size.lower().replace(" ", ""))
    width, height = map(int, match.groups()) if match else (0, 0)
    return width * height if max(width, height) <= MAX_SIDE_PIXELS else 0


def as_word(value: object, field: str) -> str:
    if isinstance(value, str) and 0 < len(value) <= 64 and value.isprintable():
        return value
    raise wrong_value(field, "a name of 1 to 64 printable characters", value)


def section(document: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    section = document.get(key)
    return {} if section is None else as_object(section, key)


def as_object(value: object, field: str) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    raise wrong_value(field, "an object", value)


def as_list(value: object, field: str) -> Sequence[Any]:
    if value is None:
        return ()
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        raise wrong_value(field, "a list", value)
    if len(value) > MAX_ENTRIES:
        raise DocumentError(f"{field} may hold at most {MAX_ENTRIES:,} entries, got {len(value):,}")
    return value


def wrong_value(field: str, rule: str, value: object) -> DocumentError:
    received = "nothing" if value is None else reprlib.repr(value)
    return DocumentError(f"{field} must be {rule}, got {received}")
