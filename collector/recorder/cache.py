"""Keeps folders that take time to make in the user's cache."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path


def cache_path(name: str) -> Path:
    """Returns where the named folder belongs, whether or not it exists."""
    return user_cache_path("qoelab") / name


def cache_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """Returns the named folder, and first has `fill` write its files if it is missing.

    `fill` works in a draft folder that is renamed afterwards, so an interrupted one leaves nothing behind.
    """
    folder = cache_path(name)
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, name)
        draft.mkdir()
        fill(draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process has just made it.
                raise
    return folder
