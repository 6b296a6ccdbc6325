"""Starts the browser and its driver. When standard input closes, it kills them and removes their folder.

It runs as a process of its own, so that it also cleans up when the collector is killed with SIGKILL.
`Workspace` starts it with the folder as its argument. Each line of input is a JSON pair: a command, and
the log file for its output.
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

# This is appended to a program's log when it ends, or cannot be started.
END_MARKER = "[the program ended]"
_KILL_TIMEOUT_S = 5.0

# From <linux/prctl.h> and <linux/capability.h>.
_PR_CAPBSET_DROP = 24
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x2008_0522
_CAP_NET_RAW = 13


class _CapabilitySets(ctypes.Structure):
    """Holds 32 capabilities of each set. capget(2) returns two of these: the low bits and the high."""

    _fields_ = (
        ("effective", ctypes.c_uint32),
        ("permitted", ctypes.c_uint32),
        ("inheritable", ctypes.c_uint32),
    )


def _drop_capabilities() -> None:
    """Keeps the programs that this thread starts from getting CAP_NET_RAW, or any ambient capability.

    The collector needs CAP_NET_RAW to ping, and keeps it because the watchdog is a separate process.

    Raises:
        OSError: The kernel refused, so no program should be started.
    """
    libc = ctypes.CDLL(None, use_errno=True)

    def check(result: int) -> None:
        if result != 0:
            raise OSError(f"its capabilities could not be dropped: {os.strerror(ctypes.get_errno())}")

    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)  # The version, and a pid: 0 is this thread.
    sets = (_CapabilitySets * 2)()
    check(libc.capget(header, sets))
    low, high = sets
    net_raw = 1 << _CAP_NET_RAW
    has_net_raw = bool(low.permitted & net_raw)
    if not (has_net_raw or low.inheritable or high.inheritable):
        return
    # The kernel removes from the ambient set whatever is no longer inheritable.
    low.inheritable = high.inheritable = 0
    low.effective &= ~net_raw
    low.permitted &= ~net_raw
    check(libc.capset(header, sets))

    # A program that root starts regains every capability in the bounding set, so CAP_NET_RAW is dropped from
    # that set too. If the kernel refuses, no_new_privs is set instead. It is never set for other users,
    # because Chromium's sandbox may need its set-user-ID helper.
    if has_net_raw and os.geteuid() == 0 and libc.prctl(_PR_CAPBSET_DROP, _CAP_NET_RAW, 0, 0, 0) != 0:
        check(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))


def _start(command: list[str], log: Path, folder: str) -> int | None:
    """Starts a program in a process group of its own, and returns the group's id, or None if it fails."""
    # TMPDIR is relative because Chromium binds a socket under it, whose path may have only 107 bytes.
    environment = os.environ | {"TMPDIR": ".", "XDG_CONFIG_HOME": folder, "XDG_CACHE_HOME": folder}
    # Without XDG_RUNTIME_DIR, as under a service manager, PulseAudio's library leaves a folder in /tmp.
    environment.setdefault("XDG_RUNTIME_DIR", folder)
    output = log.open("ab", buffering=0)
    try:
        if sys.platform == "linux":
            _drop_capabilities()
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
        output.write(f"{error}\n{END_MARKER}".encode())
        return None

    def report_end() -> None:
        process.wait()
        output.write(END_MARKER.encode())

    threading.Thread(target=report_end, daemon=True).start()
    return process.pid


def _kill_all(process_groups: list[int]) -> None:
    """Kills the process groups, and then every descendant that had left its group."""
    for group in process_groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    deadline = time.monotonic() + _KILL_TIMEOUT_S
    while (survivors := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
        for process in survivors:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(survivors, timeout=0.2)


def main(folder: str) -> None:
    """Starts each program that standard input asks for, and cleans up when the input closes."""
    if sys.platform == "linux":
        # Chromium's crash handlers detach themselves. A subreaper adopts such orphans, and can kill them.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # A service manager signals every process at once. Ignore SIGTERM, so as to outlast the collector.
    signal.signal(signal.SIGTERM, lambda number, frame: None)
    process_groups = []
    try:
        for line in sys.stdin:
            command, log = json.loads(line)
            if group := _start(command, Path(log), folder):
                process_groups.append(group)
    finally:
        _kill_all(process_groups)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
