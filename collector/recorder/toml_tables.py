"""Reads and validates TOML files: the daemon's config, site recipes and the lab's campaigns."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints

from collector.errors import PlanError
from storage.files.reading import explain_errors, load_toml

# A list of strings that are not blank. A file may give a single string in place of the list.
StringList = Annotated[
    tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class TomlTable(BaseModel):
    """Validates one table of a TOML file. It refuses unknown keys, and its errors quote no value."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


def read_toml(file: Path, description: str, max_bytes: int) -> dict[str, Any]:
    """Returns the content of a TOML file, not yet validated.

    Raises:
        PlanError: The file cannot be read. The message calls it by its `description`, such as "recipe".
    """
    with explain_errors(f"the {description} {file}", PlanError):
        return load_toml(file, max_bytes)


def resolve_path(folder: Path, name: str) -> Path:
    """Resolves a path from a TOML file: expands `~`, and makes it relative to the file's `folder`."""
    # Path.expanduser would raise on a name like ~cookies.txt.
    return folder / os.path.expanduser(name)  # noqa: PTH111
