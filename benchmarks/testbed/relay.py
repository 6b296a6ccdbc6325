"""Relays TCP on loopback, and can go silent as a frozen database server or a stuck pooler does."""

import contextlib
import select
import socket
import socketserver
import threading
from collections.abc import Iterator


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to a port. While `is_silent`, each goes dead at its next transaction.

    A dead connection stays open, and the kernel still acknowledges what is sent on it.
    """

    daemon_threads = True

    def __init__(self, server_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.server_port = server_port
        self.is_silent = False

    def address_of(self, url: str) -> str:
        """Returns the server's URL with the relay's port in it."""
        return url.replace(f":{self.server_port}/", f":{self.server_address[1]}/")


class _Forwarder(socketserver.BaseRequestHandler):
    """Copies one connection's bytes in both directions."""

    server: Relay

    def handle(self) -> None:
        client, is_dead = self.request, False
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.server_port)) as peer,
        ):
            while True:
                readable, _, _ = select.select([client, peer], [], [])
                for source in readable:
                    data = source.recv(65536)
                    if not data:
                        return
                    if self.server.is_silent and b"BEGIN" in data:
                        is_dead = True
                    if not is_dead:
                        destination = peer if source is client else client
                        destination.sendall(data)


@contextlib.contextmanager
def relay(server_port: int) -> Iterator[Relay]:
    """Yields a running relay to the loopback port `server_port`."""
    with Relay(server_port) as running:
        threading.Thread(target=running.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield running
        finally:
            running.shutdown()
