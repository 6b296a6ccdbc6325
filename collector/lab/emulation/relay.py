"""Forwards packets between two TUN devices as an emulated link, and counts the packets it delivers late."""

import contextlib
import os
import select
import socket
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from collector.lab.emulation.link_model import LinkModel
from storage.lab import Link

# These are in the range that is reserved for benchmarks.
CLIENT_IP = "198.18.0.2"
SERVER_IP = "198.18.0.1"
LATE_AFTER_S = 0.02

_PACKED_IPS = {socket.inet_aton(CLIENT_IP), socket.inet_aton(SERVER_IP)}
_IPV4_DESTINATION = slice(16, 20)
_MAX_PACKET_BYTES = 2048
_MAX_READS_IN_A_ROW = 64


@dataclass(frozen=True)
class RelayReport:
    """How well the link kept its timing.

    Attributes:
        start_epoch_s: When the link's first step began, or None if no packet came.
        packets: How many packets the relay delivered.
        late_packets: How many of them it delivered more than LATE_AFTER_S after they were due.
    """

    start_epoch_s: float | None = None
    packets: int = 0
    late_packets: int = 0


def relay(client_fd: int, server_fd: int, link: Link, stop_fd: int) -> RelayReport:
    """Forwards packets between the client's and the server's TUN device, until `stop_fd` is readable."""
    model = LinkModel(link)
    # For each device, the packets on their way to it, each with the time at which it is due.
    in_flight: dict[int, deque[tuple[float, bytes]]] = {client_fd: deque(), server_fd: deque()}
    start_epoch_s = None
    start_monotonic_s = 0.0
    packet_count = late_count = 0

    def link_time_s() -> float:
        return time.monotonic() - start_monotonic_s

    while True:
        next_due_s = min((packets[0][0] for packets in in_flight.values() if packets), default=None)
        timeout_s = None if next_due_s is None else max(next_due_s - link_time_s(), 0)
        readable, _, _ = select.select([client_fd, server_fd, stop_fd], [], [], timeout_s)
        if stop_fd in readable:
            return RelayReport(start_epoch_s, packet_count, late_count)

        for source_fd in readable:
            for packet in _read_packets(source_fd):
                if start_epoch_s is None:
                    start_epoch_s, start_monotonic_s = time.time(), time.monotonic()
                if source_fd == client_fd:
                    in_flight[server_fd].append((link_time_s() + model.uplink_delay_s, packet))
                elif (arrival_s := model.send_down(link_time_s(), len(packet))) is not None:
                    in_flight[client_fd].append((arrival_s, packet))

        for destination_fd, packets in in_flight.items():
            while packets:
                due_s, packet = packets[0]
                overdue_s = link_time_s() - due_s
                if overdue_s < 0:
                    break
                packets.popleft()
                os.write(destination_fd, packet)
                packet_count += 1
                if overdue_s > LATE_AFTER_S:
                    late_count += 1


def _read_packets(tun_fd: int) -> Iterator[bytes]:
    """Yields the waiting IPv4 packets between the two ends.

    Other packets are dropped, so that a new device's IPv6 router solicitations do not start the link's clock.
    """
    with contextlib.suppress(BlockingIOError):
        for _ in range(_MAX_READS_IN_A_ROW):
            packet = os.read(tun_fd, _MAX_PACKET_BYTES)
            ip_version = packet[0] >> 4
            if ip_version == 4 and packet[_IPV4_DESTINATION] in _PACKED_IPS:
                yield packet
