"""The kinds of value in the config. Each says what it wanted where it gets something else."""

import os
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, TypeAdapter

from storage.query.times import duration_text, parse_duration, parse_zone

MAX_NAME_LENGTH = 100
_VARIABLE = re.compile(r"\$\{([^}]*)\}")
_SIZE = re.compile(r"\s*\d{1,9}(\.\d{1,2})?\s*[KkMmGgTt]i?B\s*")
_Value = TypeVar("_Value")


def _expanded(value: Any) -> Any:
    """${NAME} comes from the environment, which keeps secrets out of the file."""

    def look_up(found: re.Match[str]) -> str:
        if not re.fullmatch(r"\w+", found[1]):
            raise ValueError("a variable is written as ${NAME}, with no default")
        if not os.environ.get(found[1]):
            raise ValueError(f"the environment has no {found[1]}")
        return os.environ[found[1]]

    return _VARIABLE.sub(look_up, value) if isinstance(value, str) else value


def environment_values(value: Any) -> list[str]:
    """Returns what each ${NAME} stands for in a validated text, or in a list or table of texts."""
    if isinstance(value, str):
        return [os.environ[name] for name in _VARIABLE.findall(value)]
    if isinstance(value, dict):
        return environment_values(list(value.values()))
    if isinstance(value, list):
        return [found for item in value for found in environment_values(item)]
    return []


def _name(value: Any) -> Any:
    value = str(value) if type(value) is int else _expanded(value)
    if isinstance(value, str) and not (0 < len(value.strip()) <= MAX_NAME_LENGTH and _is_one_line(value)):
        raise ValueError(f"it must be one line of 1 to {MAX_NAME_LENGTH} characters")
    return value.strip() if isinstance(value, str) else value


def _is_one_line(text: str) -> bool:
    return not re.search("[\x00-\x1f\x7f-\x9f\ud800-\ue05d]", text)


def _tag_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name):
        raise ValueError("a tag's name is up to 40 letters, digits, - and _")
    return name


def _duration_s(value: Any) -> float:
    if value == 0 and not isinstance(value, bool):
        return 0.0
    if not isinstance(value, str):
        raise ValueError('it needs a unit and quotation marks, as in "90s", "10m" or "1h"')
    return parse_duration(value).total_seconds()


def _seconds(value: Any) -> Any:
    is_duration = isinstance(value, str) and not value.strip().isdecimal()
    return _duration_s(value) if is_duration or isinstance(value, bool) else value


def _bytes(value: Any) -> int:
    """Not Gb, which could be bits, nor 1.000, which could be a thousand."""
    if not (isinstance(value, str) and _SIZE.fullmatch(value)):
        raise ValueError('it must be a size in bytes, such as "500 MB" or "2.5 GB"')
    return int(TypeAdapter(ByteSize).validate_python(value.strip()))


def _header_lines(value: Any) -> Any:
    if isinstance(value, dict):
        return [f"{name}: {text}" for name, text in value.items()]
    return [value] if isinstance(value, str) else value


def between(least_s: float, most_s: float) -> AfterValidator:
    def check(seconds: float) -> float:
        if not least_s <= seconds <= most_s:
            raise ValueError(f"it must be from {duration_text(least_s)} to {duration_text(most_s)}")
        return seconds

    return AfterValidator(check)


def from_text(parse: Callable[[str], _Value]) -> BeforeValidator:
    def read(value: Any) -> _Value:
        if not isinstance(value, str):
            raise ValueError("it must be text in quotation marks")
        return parse(_expanded(value))

    return BeforeValidator(read)


Text = Annotated[str, BeforeValidator(_expanded)]
Name = Annotated[str, BeforeValidator(_name)]
Tags = Annotated[dict[Annotated[str, AfterValidator(_tag_name)], Name], Field(max_length=20)]
Duration = Annotated[float, BeforeValidator(_duration_s)]
Seconds = Annotated[float, BeforeValidator(_seconds)]
Bytes = Annotated[int, BeforeValidator(_bytes), Field(gt=0)]
Zone = Annotated[ZoneInfo, from_text(parse_zone)]
Headers = Annotated[tuple[Text, ...], BeforeValidator(_header_lines)]
Lines = Annotated[
    tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
