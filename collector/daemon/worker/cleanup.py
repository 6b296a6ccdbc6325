"""Clears up after a session whose keeper could not, because it was killed too or the power failed."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import psutil

from collector.recorder.browser.workspace import workspace_root


def remove_orphans(prefix: str) -> None:
    """Every temporary folder of ours whose name starts so."""
    for folder in workspace_root().glob(f"{prefix}*"):
        with contextlib.suppress(OSError):
            if not folder.is_symlink() and folder.stat().st_uid == os.geteuid():
                _clear(folder)


def _clear(folder: Path) -> None:
    """Ends the session's processes, which all work in its folder, and removes that."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            # One with a terminal is a person's, who is looking at the folder.
            if Path(process.cwd()).is_relative_to(folder.resolve()) and not process.terminal():
                found.append(process)
                if os.getpgid(process.pid) == process.pid:  # a sandboxed renderer shows no folder
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
    psutil.wait_procs(found, timeout=3)
    shutil.rmtree(folder, ignore_errors=True)
