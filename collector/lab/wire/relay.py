"""Carries packets between two TUN devices as a link would, and keeps count of its own lateness."""

import contextlib
import os
import select
import socket
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from collector.lab.wire.path import Path
from storage.lab import Link

CLIENT, SERVER = "198.18.0.2", "198.18.0.1"  # of the range that is reserved for benchmarks
LATE_S = 0.02
_ENDS = {socket.inet_aton(CLIENT), socket.inet_aton(SERVER)}
_BURST = 64


@dataclass(frozen=True)
class Report:
    """`started` is the epoch time of the first packet. A `late` one was held up by over LATE_S."""

    started: float | None = None
    packets: int = 0
    late: int = 0


def relay(client: int, server: int, link: Link, until_readable: int) -> Report:
    path = Path(link)
    flights: dict[int, deque[tuple[float, bytes]]] = {client: deque(), server: deque()}
    started, zero, packets, late = None, 0.0, 0, 0
    while True:
        due_s = min((flight[0][0] for flight in flights.values() if flight), default=None)
        wait_s = None if due_s is None else max(due_s - (time.monotonic() - zero), 0)
        ready = select.select([client, server, until_readable], [], [], wait_s)[0]
        if until_readable in ready:
            return Report(started, packets, late)
        for source in ready:
            for packet in _waiting(source):
                if started is None:
                    started, zero = time.time(), time.monotonic()
                now_s = time.monotonic() - zero
                if source == client:
                    flights[server].append((now_s + path.up_s, packet))
                elif (arrival_s := path.down(now_s, len(packet))) is not None:
                    flights[client].append((arrival_s, packet))
        for device, flight in flights.items():
            while flight and (behind_s := time.monotonic() - zero - flight[0][0]) >= 0:
                os.write(device, flight.popleft()[1])
                packets += 1
                late += behind_s > LATE_S


def _waiting(device: int) -> Iterator[bytes]:
    """IPv4 between the two ends. A new device also asks for IPv6 routers, which must not start the clock."""
    with contextlib.suppress(BlockingIOError):
        for _ in range(_BURST):
            packet = os.read(device, 2048)
            if packet[0] >> 4 == 4 and packet[16:20] in _ENDS:
                yield packet
