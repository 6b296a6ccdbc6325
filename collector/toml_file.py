"""Reads a user's TOML file into a model, and says what is wrong in the file's own terms."""

import difflib
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError

from collector.errors import PlanError

Texts = Annotated[
    tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Keys = tuple[str, ...]

_MOST_PROBLEMS = 5


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


def read_toml(file: Path, what: str, max_bytes: int) -> dict[str, Any]:
    try:
        with file.open("rb") as source:
            data = source.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise PlanError(f"the {what} {file} is over the limit of {max_bytes:,} bytes")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise PlanError(f"the {what} {file} cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise PlanError(f"the {what} {file} is not TOML in UTF-8: {error}") from error


def user_path(folder: Path, name: str) -> Path:
    """A file that a TOML file in `folder` names. Path's own expansion raises on a name like ~cookies.txt."""
    return folder / os.path.expanduser(name)  # noqa: PTH111


def explain(error: ValidationError, model: type[Table]) -> str:
    """Unknown keys come first: a missing key is often one of them, misspelt. No value is repeated."""
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    sentences, meant = [], set()
    for problem in problems:
        place = problem["loc"]
        path = tuple(step for step in place if isinstance(step, str))
        key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
        if problem["type"] == "extra_forbidden":
            nearest = _nearest(path, list(_keys(model)))
            meant.add(nearest)
            above = ", above the first [table]" * (len(nearest) == 1 < len(path))
            sentences.append(f"an unknown key {key}; the nearest is {'.'.join(nearest)}{above}")
        elif problem["type"] == "missing":
            sentences += [f"no {key}"] * (path not in meant)
        elif problem["type"] == "tuple_type" and isinstance(problem["input"], dict):
            sentences.append(f"[{key}], where each needs [[{key}]]")
        elif problem["type"] == "model_type":
            sentences.append(f"a wrong value for {key}: it must be a table, [{'.'.join(path)}]")
        elif problem["type"] != "too_short" or not sentences:
            sentences.append(f"a wrong value for {key}: {problem['msg'].removeprefix('Value error, ')}")
    more = len(sentences) - _MOST_PROBLEMS
    return ". It also has ".join(sentences[:_MOST_PROBLEMS]) + f", and {more} more faults" * (more > 0)


def _keys(model: type[Table]) -> Iterator[Keys]:
    for name, field in model.model_fields.items():
        yield (field.alias or name,)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Table):
                yield from ((name, *rest) for rest in _keys(kind))


def _nearest(wrong: Keys, keys: list[Keys]) -> Keys:
    """A close spelling in the same table beats all but the very same key in another."""

    def likeness(key: Keys) -> float:
        last = wrong[-1].lower()
        spelling = difflib.SequenceMatcher(None, last, key[-1]).ratio()
        part = 0.75 * (last in key[-1] or key[-1] in last)
        return 2 * (last == key[-1]) + max(spelling, part) + 0.2 * (key[:-1] == wrong[:-1])

    return max(keys, key=likeness)
