"""Runs behind the lab's link, and prints what it finds: python -m benchmarks.link_client PINGS SECONDS"""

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


def ping(count: int, interval_s: float) -> list[float | None]:
    """Each round trip in ms. Replies are awaited for 3 s, longer than any queue here holds them."""
    sent: list[float] = []
    rtts: list[float | None] = [None] * count
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM, socket.IPPROTO_ICMP) as link:

        def send() -> None:
            for number in range(count):
                sent.append(time.perf_counter())
                link.sendto(struct.pack("!BBHHH", 8, 0, 0, 0, number), (HOST, 0))
                time.sleep(interval_s)

        link.settimeout(3 + interval_s)
        (sender := threading.Thread(target=send)).start()
        try:
            for _ in range(count):
                number = struct.unpack_from("!H", link.recv(100), 6)[0]
                rtts[number] = (time.perf_counter() - sent[number]) * 1000
        except TimeoutError:
            pass
        sender.join()
    return rtts


def download(seconds: float) -> float:
    """The payload's kbit/s on one connection, once a third of the time has let TCP settle."""
    times, totals = [], [0]
    with socket.create_connection((HOST, 80)) as link:
        link.sendall(b"GET /segment-0-1.m4s HTTP/1.1\r\n\r\n" * 1500)
        began = time.perf_counter()
        while (now_s := time.perf_counter() - began) < seconds:
            if now_s > seconds / 3:
                times.append(now_s)
                totals.append(totals[-1])
            totals[-1] += len(link.recv(1 << 20))
    return linear_regression(times, totals[:-1]).slope / 125


if __name__ == "__main__":
    pings, seconds = int(sys.argv[1]), float(sys.argv[2])
    found: dict[str, object] = {"idle_ms": ping(pings, 0.004)}
    if seconds:
        loaded = threading.Timer(seconds / 2, lambda: found.update(loaded_ms=ping(10, seconds / 25)))
        loaded.start()
        found["kbps"] = download(seconds)
        loaded.join()
    print(json.dumps(found))
