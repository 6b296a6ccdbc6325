"""Puts a folder's web server at the far end of a link, and this process at the near end.

The relay and the server are processes that end when this one does, and the namespaces and devices end with
them. Nothing on the machine is changed, so there is nothing to undo after a kill -9.
"""

import contextlib
import gc
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NoReturn

from collector.errors import PlanError, ProbeError
from collector.lab.server import serve
from collector.lab.wire import netem
from collector.lab.wire.namespaces import leave_the_network, move_to_a_second_network, open_tun
from collector.lab.wire.relay import CLIENT, SERVER, Report, relay
from storage.lab import Link

URL = f"http://{SERVER}"


class Testbed:
    """Make it before any thread. From then on, this process can reach nothing but the server."""

    def __init__(self, folder: Path, link: Link) -> None:
        leave_the_network()
        self.by_netem = netem.suits(link) and netem.is_in_kernel(link)
        near = None if self.by_netem else open_tun(CLIENT)
        self.lifeline = _fork(lambda line: _far_side(line, near, folder, link))
        if problem := self._hear():
            raise ProbeError(f"the lab's link could not be set up: {problem}")
        if near is None:
            netem.open_near_end(CLIENT, link)
        else:
            os.close(near)

    def close(self) -> Report:
        with self.lifeline:
            with contextlib.suppress(OSError):
                self.lifeline.shutdown(socket.SHUT_WR)
            report = self._hear()
        if not isinstance(report, dict):
            raise ProbeError(f"the lab's link broke down: {report}")
        return Report(**report)

    def _hear(self) -> object:
        with self.lifeline.makefile("rb", buffering=0) as lines:
            return json.loads(lines.readline() or '"its process was killed"')


def become(command: list[str], folder: Path, link: Link) -> NoReturn:
    """This process goes behind the link and turns into `command`. The link lasts as long as that does."""
    if shutil.which(command[0]) is None:
        raise PlanError(f"{command[0]} is not a program that can be run")
    testbed = Testbed(folder, link)
    testbed.lifeline.set_inheritable(True)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would too
    direct = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    os.execvpe(command[0], command, direct | {"QOELAB_LAB_URL": URL})


def obstacle() -> str | None:
    """Why this machine cannot make a packet link. Another process tries, as there is no way back."""
    if sys.platform != "linux":
        return "this is not Linux"
    trial = f"import {leave_the_network.__module__} as n; n.leave_the_network(); n.open_tun({CLIENT!r})"
    done = subprocess.run([sys.executable, "-P", "-c", trial], capture_output=True, text=True)
    return done.stderr.strip().rpartition("\n")[2] or "the attempt was killed" if done.returncode else None


def _far_side(line: socket.socket, near: int | None, folder: Path, link: Link) -> None:
    """`near` is the other side's TUN device, or None where netem carries the link."""
    move_to_a_second_network()
    if near is None:
        netem.open_far_end(SERVER, link, os.getppid())
        carry = partial(_leave_to_the_kernel, line)
    else:
        carry = partial(relay, near, open_tun(SERVER), link, line.fileno())
    # A process of its own, or its threads would hold the relay up.
    with _fork(lambda own: _server(own, folder, link), closing=line) as server:
        if problem := json.loads(server.recv(4096)):
            raise ProbeError(problem)
        with contextlib.suppress(PermissionError):
            os.nice(-10)
        gc.disable()
        _say(line, None)
        report = carry()
        server.setblocking(False)
        try:
            server.recv(1)
        except BlockingIOError:
            _say(line, asdict(report))
        else:
            raise ProbeError("its server ended early")


def _leave_to_the_kernel(line: socket.socket) -> Report:
    started = time.time()
    line.recv(1)
    return Report(started)


def _server(line: socket.socket, folder: Path, link: Link) -> None:
    with serve(folder, address=(SERVER, 80), congestion_control=link.congestion_control):
        _say(line, None)
        line.recv(1)


def _fork(work: Callable[[socket.socket], None], closing: socket.socket | None = None) -> socket.socket:
    """The child tells of its failure on the socket, and is to end when the socket does."""
    ours, theirs = socket.socketpair()
    if os.fork():
        theirs.close()
        return ours
    try:
        for inherited in filter(None, (ours, closing)):
            inherited.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        work(theirs)
    except Exception as error:
        _say(theirs, str(error) or repr(error))
    finally:
        os._exit(0)


def _say(line: socket.socket, message: object) -> None:
    line.sendall(json.dumps(message).encode() + b"\n")
