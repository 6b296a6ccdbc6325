"""Samples the delay to the media host, by ICMP where that works and by TCP connects where not."""

import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import ping3

from storage.recording import PING_TIMEOUT_S, Ping, PingMethod

INTERVAL_S = 0.2
_IDLE_COUNT = 5
_IDLE_INTERVAL_S = 0.04
_WORKERS = 2 * (round(PING_TIMEOUT_S / INTERVAL_S) + 1)

Peer = tuple[str, int]


def icmp_rtt_ms(address: str, sequence: int = 0) -> float | None:
    """None where no reply came. Raises OSError where the ping cannot be sent."""
    # ping3 gives None for silence and False for an ICMP error, and 0.0 == False is a reply.
    rtt_ms = ping3.ping(address, timeout=PING_TIMEOUT_S, unit="ms", seq=sequence % 65536)
    return None if rtt_ms is None or rtt_ms is False else float(rtt_ms)


def tcp_rtt_ms(peer: Peer) -> float | None:
    with socket.socket(socket.AF_INET6 if ":" in peer[0] else socket.AF_INET) as link:
        link.settimeout(PING_TIMEOUT_S)
        begun = time.perf_counter()
        try:
            link.connect(peer)
        except TimeoutError:
            return None
        return (time.perf_counter() - begun) * 1000


class Pinger:
    """Probes whichever peer was last set, without waiting for replies, so that a loss leaves no gap.

    Until a host has answered a ping it also gets TCP connects; one that never answers gets only those.
    """

    def __init__(self, now: Callable[[], float]) -> None:
        self.peer: Peer | None = None
        self._now = now
        self._pings: list[Ping] = []
        self._answered: set[str] = set()
        self._sent = 0
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor(_WORKERS)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def settled(self, since_s: float) -> list[Ping]:
        """Those that were sent since then, and have been answered or given up."""
        return [ping for ping in self._pings if ping.time_s >= since_s]

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def finish(self) -> tuple[Ping, ...]:
        """Samples the idle link, so call it once the browser is gone, and returns every sample."""
        self.stop()
        if peer := self.peer:
            method: PingMethod = "icmp" if peer[0] in self._answered else "tcp"
            # Queues are first in, first out: when this one is back, the video's packets have drained.
            self._probe(peer, method, 0, idle=False)
            for number in range(1, _IDLE_COUNT + 1):
                self._pool.submit(
                    lambda n: self._pings.append(self._probe(peer, method, n, idle=True)), number
                )
                time.sleep(_IDLE_INTERVAL_S)
        self._pool.shutdown()
        return tuple(sorted(self._pings, key=lambda ping: ping.time_s))

    def _run(self) -> None:
        due = time.monotonic()
        while not self._stopping.wait(max(due - time.monotonic(), 0)):
            due = max(due + INTERVAL_S, time.monotonic())
            if peer := self.peer:
                self._sent += 1
                for method in self._methods(peer[0]):
                    self._pool.submit(self._sample, peer, method, self._sent)

    def _methods(self, address: str) -> tuple[PingMethod, ...]:
        if address in self._answered:
            return ("icmp",)
        tried = [ping for ping in self._pings if ping.address == address]
        unanswered = [ping for ping in tried if ping.method == "icmp"]
        hopeless = any(ping.outcome == "error" for ping in unanswered) or (
            len(unanswered) >= 5 and any(ping.outcome == "reply" for ping in tried)
        )
        return ("tcp",) if hopeless else ("icmp", "tcp")

    def _sample(self, peer: Peer, method: PingMethod, sequence: int) -> None:
        ping = self._probe(peer, method, sequence, idle=False)
        if method == "icmp" and ping.outcome == "reply":
            self._answered.add(ping.address)
        self._pings.append(ping)

    def _probe(self, peer: Peer, method: PingMethod, sequence: int, *, idle: bool) -> Ping:
        time_s = round(self._now(), 4)
        try:
            rtt_ms = icmp_rtt_ms(peer[0], sequence) if method == "icmp" else tcp_rtt_ms(peer)
        except OSError:
            return Ping(time_s, peer[0], method, idle, "error")
        if rtt_ms is None:
            return Ping(time_s, peer[0], method, idle, "lost")
        return Ping(time_s, peer[0], method, idle, "reply", round(rtt_ms, 3))
