"""Puts a folder's web server at the far end of an emulated link, and this process at the near end.

    this process ──forks──▶ link process ──forks──▶ server process
    (near namespace)        (far namespace)         (far namespace)

Each forked process has a control socket to its parent. The child sends one line of JSON on that socket: null
when it is ready, or the cause if it failed. The link process sends its report as a second line.

A process ends when its control socket closes, and the namespaces and devices end with the processes.
Nothing on the machine is changed, so there is nothing to undo after a kill -9.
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
from collector.lab.emulation import namespaces, netem
from collector.lab.emulation.relay import CLIENT_IP, SERVER_IP, RelayReport, relay
from collector.lab.server import FileHandler, serve
from storage.lab import Link

SERVER_URL = f"http://{SERVER_IP}"


class Testbed:
    """Moves this process behind the link. From then on, it can reach nothing but the server.

    It must be created before the process starts any thread. `handler` answers the server's requests.

    Attributes:
        uses_netem: Whether the kernel (netem) emulates the link, instead of our relay.
        control: The control socket to the link process. The link lasts for as long as it is open.
    """

    def __init__(self, folder: Path, link: Link, handler: type[FileHandler] = FileHandler) -> None:
        namespaces.isolate_network()
        self.uses_netem = netem.can_emulate(link) and netem.is_available(link)
        near_tun_fd = None if self.uses_netem else namespaces.open_tun(CLIENT_IP)
        run_server = partial(_run_server, folder=folder, link=link, handler=handler)
        self.control = _fork(lambda control: _run_link(control, near_tun_fd, link, run_server))
        if problem := self._receive():
            raise ProbeError(f"the lab's link could not be set up: {problem}")
        if near_tun_fd is None:
            netem.open_near_end(CLIENT_IP, link)
        else:
            os.close(near_tun_fd)  # the link process has its own copy

    def close(self) -> RelayReport:
        """Takes the link down and returns its report. Raises a ProbeError if it had broken down."""
        with self.control:
            with contextlib.suppress(OSError):
                self.control.shutdown(socket.SHUT_WR)
            message = self._receive()
        if not isinstance(message, dict):
            raise ProbeError(f"the lab's link broke down: {message}")
        return RelayReport(**message)

    def _receive(self) -> object:
        with self.control.makefile("rb", buffering=0) as lines:
            line = lines.readline()
        return json.loads(line) if line else "its process was killed"


def exec_behind_link(command: list[str], folder: Path, link: Link) -> NoReturn:
    """Moves this process behind the link, and replaces it with `command`. The link ends with the command.

    The command finds the server in $QOELAB_LAB_URL. Proxy variables are removed, as no proxy can be reached.
    """
    if shutil.which(command[0]) is None:
        raise PlanError(f"{command[0]} is not a program that can be run")
    # If the ladder has just been encoded, FFmpeg's threads live until their objects are collected,
    # and a process with threads cannot enter a user namespace.
    gc.collect()
    testbed = Testbed(folder, link)
    testbed.control.set_inheritable(True)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would too
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    os.execvpe(command[0], command, environment | {"QOELAB_LAB_URL": SERVER_URL})


def why_no_packet_link() -> str | None:
    """Returns why this machine cannot make a packet link, or None if it can.

    A packet link is one that shapes real packets. A subprocess tries to create its namespace and device,
    because a process cannot leave the namespace again.
    """
    if sys.platform != "linux":
        return "this is not Linux"
    script = f"import {namespaces.__name__} as n; n.isolate_network(); n.open_tun({CLIENT_IP!r})"
    attempt = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    if attempt.returncode == 0:
        return None
    last_error_line = attempt.stderr.strip().rpartition("\n")[2]
    return last_error_line or "the attempt was killed"


def _run_link(
    control: socket.socket, near_tun_fd: int | None, link: Link, run_server: Callable[[socket.socket], None]
) -> None:
    """Runs the link process. `near_tun_fd` is None if netem emulates the link."""
    namespaces.enter_new_network()
    if near_tun_fd is None:
        netem.open_far_end(SERVER_IP, link, os.getppid())
        carry_packets = partial(_wait_while_netem_runs, control)
    else:
        carry_packets = partial(relay, near_tun_fd, namespaces.open_tun(SERVER_IP), link, control.fileno())
    # The server gets a process of its own, or its threads would delay the relay.
    with _fork(run_server, close_in_child=control) as server_control:
        if problem := json.loads(server_control.recv(4096)):
            raise ProbeError(problem)
        # Neither another process nor the garbage collector should delay a packet.
        with contextlib.suppress(PermissionError):
            os.nice(-10)
        gc.disable()
        _send(control, None)
        report = carry_packets()
        if not _is_running(server_control):
            raise ProbeError("its server ended early")
        _send(control, asdict(report))


def _wait_while_netem_runs(control: socket.socket) -> RelayReport:
    start_epoch_s = time.time()
    control.recv(1)  # returns when the parent closes its end
    return RelayReport(start_epoch_s)


def _run_server(control: socket.socket, folder: Path, link: Link, handler: type[FileHandler]) -> None:
    with serve(folder, handler=handler, address=(SERVER_IP, 80), congestion_control=link.congestion_control):
        _send(control, None)
        control.recv(1)  # returns when the parent closes its end


def _is_running(control: socket.socket) -> bool:
    """Returns whether the process at the other end has neither ended nor reported a failure."""
    control.setblocking(False)
    try:
        control.recv(1)
    except BlockingIOError:
        return True
    return False


def _fork(run: Callable[[socket.socket], None], close_in_child: socket.socket | None = None) -> socket.socket:
    """Calls `run` with a control socket in a new process, and returns the parent's end of that socket."""
    parent_end, child_end = socket.socketpair()
    if os.fork() != 0:
        child_end.close()
        return parent_end
    try:
        parent_end.close()
        if close_in_child:
            close_in_child.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        run(child_end)
    except Exception as error:
        _send(child_end, str(error) or repr(error))
    finally:
        os._exit(0)


def _send(control: socket.socket, message: object) -> None:
    control.sendall(json.dumps(message).encode() + b"\n")
