"""Defines the callbacks through which long-running functions report their progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager

# Takes the share of a task that is done, or None while that is unknown, and a remark.
UpdateProgress = Callable[[float | None, str], None]
# Takes a task's name, and returns a context manager that is held while the task runs and that yields an
# `UpdateProgress`. The command line passes its `progress_bar`.
TrackProgress = Callable[[str], AbstractContextManager[UpdateProgress]]
