"""Loads a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from storage.files.reading import cause_of, read_text


def load_toml(file: Path, max_bytes: int = 1_000_000) -> dict[str, Any]:
    """Returns the file's tables. `storage.files.reading.explained` words its errors."""
    try:
        return tomllib.loads(read_text(file, max_bytes))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"it is not TOML: {cause_of(error)}") from None
