"""Folders that take time to make, kept in the user's cache."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path


def cache_path(name: str) -> Path:
    return user_cache_path("qoelab") / name


def cache_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """The named folder, made by `fill` where it is missing. An interrupted `fill` leaves no part of it."""
    folder = cache_path(name)
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, name)
            draft.mkdir()
            fill(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():  # otherwise another process has just made it
                    raise
    return folder
