"""Listens on a port, and serves the dashboard there until it is told to stop."""

import os
import socket
from types import FrameType

import uvicorn
from fastapi import FastAPI


class _DashboardServer(uvicorn.Server):
    """Ends at once on a second Ctrl-C. Nothing is being written, so there is nothing to wait for."""

    def __init__(self, config: uvicorn.Config, forced_exit_status: int) -> None:
        super().__init__(config)
        self._forced_exit_status = forced_exit_status

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit:
            os._exit(self._forced_exit_status)
        super().handle_exit(sig, frame)


def listen(host: str, port: int) -> socket.socket:
    """Returns a listening socket. With port 0, the system picks a free port."""
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)


def url_of(host: str, listener: socket.socket) -> str:
    name = f"[{host}]" if ":" in host else host
    return f"http://{name}:{listener.getsockname()[1]}"


def serve_until_stopped(app: FastAPI, listener: socket.socket, *, forced_exit_status: int) -> None:
    """Serves until a signal comes. A second signal ends the process with `forced_exit_status`."""
    config = uvicorn.Config(app, log_level="warning", server_header=False)
    _DashboardServer(config, forced_exit_status).run([listener])
