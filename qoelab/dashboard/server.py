"""Serves the dashboard until it is told to stop."""

import os
import socket
from types import FrameType

import uvicorn
from fastapi import FastAPI

from qoelab.terminal import INTERRUPTED


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit:  # a second Ctrl-C: nothing is being written, so there is nothing to wait for
            os._exit(INTERRUPTED)
        super().handle_exit(sig, frame)


def run(app: FastAPI, listener: socket.socket) -> None:
    _Server(uvicorn.Config(app, log_level="warning", server_header=False)).run([listener])
