"""Words pydantic's validation errors for the user. No value is repeated, since one may be a secret."""

import difflib
from collections.abc import Iterator
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

Keys = tuple[str, ...]

_MAX_MISSING_FIELDS = 19
_MAX_TOML_FAULTS = 5


def first_fault(error: ValidationError, within: str | None = None) -> str:
    """Names the fields that are missing, or else the first wrong one. `within` is the path to the object."""
    problems = error.errors(include_url=False)
    if missing := [_path(problem, within) for problem in problems if problem["type"] == "missing"]:
        return "it lacks " + ", ".join(missing[:_MAX_MISSING_FIELDS])
    if path := _path(problems[0], within):
        return f"{path}: {_message(problems[0])}"
    return _message(problems[0])


def toml_faults(error: ValidationError, model: type[BaseModel]) -> str:
    """Lists a TOML file's faults in TOML's own terms, to follow the words "the file has".

    Unknown keys come first, because a missing key is often one of them, misspelt.
    """
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    faults, suggested = [], set()
    for problem in problems:
        place = problem["loc"]
        path = tuple(step for step in place if isinstance(step, str))
        key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
        if problem["type"] == "extra_forbidden":
            nearest = _nearest(path, list(_keys(model)))
            suggested.add(nearest)
            fault = f"an unknown key {key}; the nearest is {'.'.join(nearest)}"
            if len(nearest) == 1 < len(path):
                fault += ", above the first [table]"
            faults.append(fault)
        elif problem["type"] == "missing":
            if path not in suggested:
                faults.append(f"no {key}")
        elif problem["type"] == "tuple_type" and isinstance(problem["input"], dict):
            faults.append(f"[{key}], where each needs [[{key}]]")
        elif problem["type"] == "model_type":
            faults.append(f"a wrong value for {key}: it must be a table, [{'.'.join(path)}]")
        elif problem["type"] != "too_short" or not faults:
            faults.append(f"a wrong value for {key}: {_message(problem)}")
    text = ". It also has ".join(faults[:_MAX_TOML_FAULTS])
    if len(faults) > _MAX_TOML_FAULTS:
        text += f", and {len(faults) - _MAX_TOML_FAULTS} more faults"
    return text


def _message(problem: ErrorDetails) -> str:
    return problem["msg"].removeprefix("Value error, ")


def _path(problem: ErrorDetails, within: str | None) -> str:
    # pydantic adds a step such as "list[str]" for each member of a union.
    steps = [str(step) for step in problem["loc"] if "[" not in str(step)]
    return ".".join([within, *steps] if within else steps)


def _keys(model: type[BaseModel]) -> Iterator[Keys]:
    for name, field in model.model_fields.items():
        yield (field.alias or name,)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from ((name, *rest) for rest in _keys(kind))


def _nearest(wrong: Keys, keys: list[Keys]) -> Keys:
    """Picks the key that was probably meant: the same one in another table, or else a close spelling."""

    def likeness(key: Keys) -> float:
        last = wrong[-1].lower()
        score = difflib.SequenceMatcher(None, last, key[-1]).ratio()
        if last in key[-1] or key[-1] in last:
            score = max(score, 0.75)
        if last == key[-1]:
            score += 2
        if key[:-1] == wrong[:-1]:
            score += 0.2
        return score

    return max(keys, key=likeness)
