"""The parts that the collector's TOML files share: the config, recipes and campaigns."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints

from collector.errors import PlanError
from storage.files.reading import explained
from storage.files.toml import load_toml

Texts = Annotated[
    tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class TomlTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


def read_toml(file: Path, what: str, max_bytes: int) -> dict[str, Any]:
    """Loads a TOML file, or raises a PlanError that calls it a `what`, such as "recipe"."""
    with explained(f"the {what} {file}", PlanError):
        return load_toml(file, max_bytes)


def user_path(folder: Path, name: str) -> Path:
    """A file that a TOML file in `folder` names. Path's own expansion raises on a name like ~cookies.txt."""
    return folder / os.path.expanduser(name)  # noqa: PTH111
