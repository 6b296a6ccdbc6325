"""Gives a session a temporary folder and runs its programs, and removes both when the session ends."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from collector.errors import ProbeError
from collector.recorder.browser import watchdog
from collector.recorder.browser.programs import find_browser, snap_name

_START_TIMEOUT_S = 20.0
_POLL_INTERVAL_S = 0.01


def workspace_root() -> Path:
    """Returns the folder in which workspaces are made, which both qoelab and the browser can write to.

    A browser that is installed as a snap (an Ubuntu package) has a private /tmp, from which we could not
    remove its profile. So its SNAP_USER_COMMON folder is used, which the user can reach too.
    """
    try:
        snap = snap_name(find_browser())
    except (ProbeError, OSError):  # Starting the browser reports what is wrong with it.
        snap = None
    return Path.home() / "snap" / snap / "common" if snap else Path(tempfile.gettempdir())


class Workspace:
    """Owns a temporary folder and the programs that run in it.

    The programs are children of a watchdog process. It kills them and removes the folder when the context
    is left, or when this process dies.
    """

    def __init__(self, prefix: str = "qoelab-") -> None:
        root = workspace_root()
        root.mkdir(parents=True, exist_ok=True)  # A snap that has never run has no folder yet.
        self.folder = Path(tempfile.mkdtemp(prefix=prefix, dir=root))
        self._watchdog = subprocess.Popen(
            [sys.executable, "-P", watchdog.__file__, str(self.folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            cwd=self.folder,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._watchdog.communicate()  # This closes the watchdog's input, and waits for it to clean up.

    def disk_shortage(self, min_free_mb: int) -> str | None:
        """Returns a message if the folder's disk has less than `min_free_mb` left, and otherwise None."""
        free_mb = shutil.disk_usage(self.folder).free // 1_000_000
        if free_mb < min_free_mb:
            return f"the probe's disk is full: its temporary folder has {free_mb} MB free"
        return None

    def start(self, command: Sequence[str], ready: str) -> str:
        """Starts a program, waits until its output matches the pattern `ready`, and returns the first group.

        Raises:
            ProbeError: The program ended, or its output did not match in time.
        """
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".log", delete=False) as log_file:
            log = Path(log_file.name)
        assert self._watchdog.stdin is not None
        self._watchdog.stdin.write(json.dumps([command, str(log)]).encode() + b"\n")
        deadline = time.monotonic() + _START_TIMEOUT_S
        while True:
            output = log.read_text(errors="replace")
            if match := re.search(ready, output):
                return match[1]
            if watchdog.END_MARKER in output or time.monotonic() > deadline:
                raise ProbeError(f"{command[0]} did not start: {_likely_cause(output)[:400]}")
            time.sleep(_POLL_INTERVAL_S)


def _likely_cause(output: str) -> str:
    """Returns the line of a program's output that best explains why it did not start."""
    lines = output.replace(watchdog.END_MARKER, "").strip().splitlines() or ["it printed nothing"]
    return next((line for line in lines if re.search("FATAL|sandbox|DISPLAY", line)), lines[-1])
