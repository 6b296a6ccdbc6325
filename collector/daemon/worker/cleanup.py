"""Removes the processes and the workspace (temporary folder) that a dead session has left behind.

The browser's watchdog process normally does that, but it may have been killed too, or the power have failed.
"""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import psutil

from collector.recorder.browser.workspace import workspace_root


def remove_orphans(prefix: str) -> None:
    """Removes this user's workspaces whose names start with `prefix`, and kills their processes."""
    for folder in workspace_root().glob(f"{prefix}*"):
        with contextlib.suppress(OSError):
            if not folder.is_symlink() and folder.stat().st_uid == os.geteuid():
                _remove_workspace(folder)


def _remove_workspace(folder: Path) -> None:
    """Kills a session's processes, which all have its folder as working directory, and removes it."""
    killed = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            # A process with a terminal belongs to a person who is looking at the folder.
            if Path(process.cwd()).is_relative_to(folder.resolve()) and not process.terminal():
                killed.append(process)
                # A sandboxed renderer shows no working directory, so it is reached through its group.
                if os.getpgid(process.pid) == process.pid:
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
    psutil.wait_procs(killed, timeout=3)
    shutil.rmtree(folder, ignore_errors=True)
