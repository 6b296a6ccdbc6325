"""Describes pydantic's validation errors for the user. No value is repeated, since one may be a secret."""

import difflib
from collections.abc import Iterator
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

# The path to a key, starting with the outermost table, such as ("probe", "name").
KeyPath = tuple[str, ...]

_MAX_MISSING_FIELDS = 19  # This is enough to name every field of a literature record.
_MAX_TOML_ERRORS = 5


def describe_first_error(error: ValidationError, within: str | None = None) -> str:
    """Names the fields that are missing, or else the first wrong one. `within` is the path to the object."""
    problems = error.errors(include_url=False)
    if missing := [_path(problem, within) for problem in problems if problem["type"] == "missing"]:
        return "it lacks " + ", ".join(missing[:_MAX_MISSING_FIELDS])
    if path := _path(problems[0], within):
        return f"{path}: {_message(problems[0])}"
    return _message(problems[0])


def describe_toml_errors(error: ValidationError, model: type[BaseModel]) -> str:
    """Lists a TOML file's errors in TOML's own terms, to follow the words "the file has".

    Unknown keys come first, because a missing key is often one of them, misspelt.
    """
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    phrases: list[str] = []
    suggested: set[KeyPath] = set()
    for problem in problems:
        path = tuple(step for step in problem["loc"] if isinstance(step, str))
        key = _toml_key(problem)
        match problem["type"]:
            case "extra_forbidden":
                nearest = _nearest_key(path, list(_key_paths(model)))
                suggested.add(nearest)
                phrase = f"an unknown key {key}; the nearest is {'.'.join(nearest)}"
                if len(nearest) == 1 and len(path) > 1:
                    phrase += ", above the first [table]"
                phrases.append(phrase)
            case "missing":
                if path not in suggested:
                    phrases.append(f"no {key}")
            case "tuple_type" if isinstance(problem["input"], dict):
                phrases.append(f"[{key}], where each needs [[{key}]]")
            case "model_type":
                phrases.append(f"a wrong value for {key}: it must be a table, [{'.'.join(path)}]")
            case "too_short" if phrases:
                pass  # pydantic also calls a list too short when its items are invalid.
            case _:
                phrases.append(f"a wrong value for {key}: {_message(problem)}")
    text = ". It also has ".join(phrases[:_MAX_TOML_ERRORS])
    if len(phrases) > _MAX_TOML_ERRORS:
        text += f", and {len(phrases) - _MAX_TOML_ERRORS} more faults"
    return text


def _toml_key(problem: ErrorDetails) -> str:
    """Returns the place of a problem in the form targets[1].url, counting from 1."""
    steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    return "".join(steps).lstrip(".")


def _message(problem: ErrorDetails) -> str:
    return problem["msg"].removeprefix("Value error, ")


def _path(problem: ErrorDetails, within: str | None) -> str:
    # pydantic adds a step such as "list[str]" for each member of a union.
    steps = [str(step) for step in problem["loc"] if "[" not in str(step)]
    return ".".join([within, *steps] if within else steps)


def _key_paths(model: type[BaseModel]) -> Iterator[KeyPath]:
    """Yields every key that the model takes, those of its nested tables included."""
    for name, field in model.model_fields.items():
        yield (field.alias or name,)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from ((name, *rest) for rest in _key_paths(kind))


def _nearest_key(wrong: KeyPath, keys: list[KeyPath]) -> KeyPath:
    """Picks the key that was probably meant: the same one in another table, or else a close spelling."""
    wrong_table, wrong_name = wrong[:-1], wrong[-1].lower()

    def similarity(key: KeyPath) -> float:
        table, name = key[:-1], key[-1]
        score = difflib.SequenceMatcher(None, wrong_name, name).ratio()  # From 0 to 1.
        if wrong_name in name or name in wrong_name:
            score = max(score, 0.75)
        if wrong_name == name:
            score += 2  # This outweighs any spelling.
        if table == wrong_table:
            score += 0.2
        return score

    return max(keys, key=similarity)
