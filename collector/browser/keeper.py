"""Starts a session's programs, and ends them and removes their folder when its input closes.

It runs as a process of its own, so that this also happens when the collector is killed outright.
The argument is the folder. Each line of input is JSON: a command, and the file for its output.
"""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

ENDED = "[the program ended]"
_PR_SET_CHILD_SUBREAPER = 36
_PATIENCE_S = 5.0


def _start(command: list[str], log: Path, folder: str) -> int | None:
    # TMPDIR is relative because Chromium binds a socket under it, whose path may have only 107 bytes.
    environment = os.environ | {"TMPDIR": ".", "XDG_CONFIG_HOME": folder, "XDG_CACHE_HOME": folder}
    # Without one, as under a service manager, PulseAudio's library leaves a folder in /tmp at every start.
    environment.setdefault("XDG_RUNTIME_DIR", folder)
    output = log.open("ab", buffering=0)
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        output.write(f"{error}\n{ENDED}".encode())
        return None

    def report_end() -> None:
        process.wait()
        output.write(ENDED.encode())

    threading.Thread(target=report_end, daemon=True).start()
    return process.pid


def _end(groups: list[int]) -> None:
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    deadline = time.monotonic() + _PATIENCE_S
    while (left := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=0.2)


def main(folder: str) -> None:
    if sys.platform == "linux":
        # Chromium's crash handlers detach themselves. This makes them, and every other orphan, our children.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # A service manager signals every process at once; we leave when the collector has.
    signal.signal(signal.SIGTERM, lambda number, frame: None)
    groups = []
    try:
        for line in sys.stdin:
            command, log = json.loads(line)
            if group := _start(command, Path(log), folder):
                groups.append(group)
    finally:
        _end(groups)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
