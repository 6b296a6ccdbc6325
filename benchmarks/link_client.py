"""Pings and downloads from behind the lab's link, for `benchmarks.link`, and prints the results as JSON.

python -m benchmarks.link_client PINGS SECONDS
"""

import json
import os
import socket
import struct
import sys
import threading
import time
from statistics import linear_regression
from urllib.parse import urlsplit

HOST = urlsplit(os.environ["QOELAB_LAB_URL"]).hostname or ""
_ECHO_REQUEST = 8
# An ICMP echo has a type, a code, a checksum, an id and a sequence number.
_ICMP_HEADER = struct.Struct("!BBHHH")


def ping(count: int, interval_s: float) -> list[float | None]:
    """Returns each ping's round trip in ms, or None if it was lost.

    Replies are awaited for 3 s, which is longer than any queue here holds them.
    """
    sent: list[float] = []
    rtts: list[float | None] = [None] * count
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM, socket.IPPROTO_ICMP) as connection:

        def send() -> None:
            for number in range(count):
                sent.append(time.perf_counter())
                connection.sendto(_ICMP_HEADER.pack(_ECHO_REQUEST, 0, 0, 0, number), (HOST, 0))
                time.sleep(interval_s)

        connection.settimeout(3 + interval_s)
        sender = threading.Thread(target=send)
        sender.start()
        try:
            for _ in range(count):
                number = _ICMP_HEADER.unpack_from(connection.recv(100))[-1]
                rtts[number] = (time.perf_counter() - sent[number]) * 1000
        except TimeoutError:
            pass
        sender.join()
    return rtts


def download(seconds: float) -> float:
    """Returns the payload's kbit/s on one connection, once a third of the time has let TCP settle."""
    times, totals = [], [0]
    with socket.create_connection((HOST, 80)) as connection:
        # Pipelined requests keep the link busy without a pause.
        connection.sendall(b"GET /segment-0-1.m4s HTTP/1.1\r\n\r\n" * 1500)
        began = time.perf_counter()
        while (now_s := time.perf_counter() - began) < seconds:
            if now_s > seconds / 3:
                times.append(now_s)
                totals.append(totals[-1])
            totals[-1] += len(connection.recv(1 << 20))
    bytes_per_s = linear_regression(times, totals[:-1]).slope
    return bytes_per_s * 8 / 1000


def main(pings: int, seconds: float) -> None:
    """Pings the idle link. Unless `seconds` is 0, it then downloads, and pings again meanwhile."""
    results: dict[str, object] = {"idle_ms": ping(pings, 0.004)}
    if seconds:
        loaded_pinger = threading.Timer(seconds / 2, lambda: results.update(loaded_ms=ping(10, seconds / 25)))
        loaded_pinger.start()
        results["kbps"] = download(seconds)
        loaded_pinger.join()
    print(json.dumps(results))


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
