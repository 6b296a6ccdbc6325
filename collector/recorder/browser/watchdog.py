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
_PR_CAPBSET_DROP = 24
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x2008_0522
_CAP_NET_RAW = 13
_PATIENCE_S = 5.0


class _CapabilitySets(ctypes.Structure):
    """32 capabilities of each set, as capget(2) returns them."""

    _fields_ = (
        ("effective", ctypes.c_uint32),
        ("permitted", ctypes.c_uint32),
        ("inheritable", ctypes.c_uint32),
    )


def _drop_capabilities() -> None:
    """Keep the programs that this thread starts from getting CAP_NET_RAW, or any ambient capability.

    The collector needs CAP_NET_RAW to ping, and keeps it because it is another process.

    Raises:
        OSError: The kernel refused, so no program should be started.
    """
    libc = ctypes.CDLL(None, use_errno=True)

    def check(result: int) -> None:
        if result != 0:
            raise OSError(f"its capabilities could not be dropped: {os.strerror(ctypes.get_errno())}")

    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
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

    # Root's programs get the whole bounding set back. A root that may not shrink that set can still forbid
    # new privileges. Other users must not, because Chromium's sandbox may need its set-user-ID helper.
    if has_net_raw and os.geteuid() == 0 and libc.prctl(_PR_CAPBSET_DROP, _CAP_NET_RAW, 0, 0, 0) != 0:
        check(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))


def _start(command: list[str], log: Path, folder: str) -> int | None:
    # TMPDIR is relative because Chromium binds a socket under it, whose path may have only 107 bytes.
    environment = os.environ | {"TMPDIR": ".", "XDG_CONFIG_HOME": folder, "XDG_CACHE_HOME": folder}
    # Without one, as under a service manager, PulseAudio's library leaves a folder in /tmp at every start.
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
