"""Caches folders that are slow to create, in the user's cache directory."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path


def cache_path(name: str) -> Path:
    """Returns the path of the named folder, whether or not it exists."""
    return user_cache_path("qoelab") / name


def cache_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """Returns the named folder. If it is missing, `fill` is first called to write its files.

    `fill` works in a draft folder that is renamed afterwards, so an interruption leaves no partial folder.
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
