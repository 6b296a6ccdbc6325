"""A folder and a set of programs that do not outlive one session."""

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


def workspace_root() -> Path:
    """Return the folder in which workspaces are made, which both qoelab and the browser can write to.

    A snap has a /tmp of its own, out of which we could not remove its profile. It shares with its user
    the folder that it knows as SNAP_USER_COMMON.
    """
    try:
        snap = snap_name(find_browser())
    except (ProbeError, OSError):  # starting the browser reports what is wrong with it
        snap = None
    return Path.home() / "snap" / snap / "common" if snap else Path(tempfile.gettempdir())


class Workspace:
    def __init__(self, prefix: str = "qoelab-") -> None:
        root = workspace_root()
        root.mkdir(parents=True, exist_ok=True)  # a snap that has never run has no folder yet
        self.folder = Path(tempfile.mkdtemp(prefix=prefix, dir=root))
        self._keeper = subprocess.Popen(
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
        self._keeper.communicate()

    def disk_shortage(self, least_mb: int) -> str | None:
        free_mb = shutil.disk_usage(self.folder).free // 1_000_000
        return (
            f"the probe's disk is full: its temporary folder has {free_mb} MB free"
            if free_mb < least_mb
            else None
        )

    def start(self, command: Sequence[str], ready: str) -> str:
        """Starts a program, waits until its output matches `ready`, and returns that match's group."""
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".log", delete=False) as output:
            log = Path(output.name)
        assert self._keeper.stdin is not None
        self._keeper.stdin.write(json.dumps([command, str(log)]).encode() + b"\n")
        deadline = time.monotonic() + _START_TIMEOUT_S
        while True:
            text = log.read_text(errors="replace")
            if found := re.search(ready, text):
                return found[1]
            if watchdog.ENDED in text or time.monotonic() > deadline:
                lines = text.replace(watchdog.ENDED, "").strip().splitlines() or ["it printed nothing"]
                cause = next((line for line in lines if re.search("FATAL|sandbox|DISPLAY", line)), lines[-1])
                raise ProbeError(f"{command[0]} did not start: {cause[:400]}")
            time.sleep(0.01)
