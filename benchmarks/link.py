"""Compares the settings of the lab's link with what a client measures on it: python -m benchmarks.link

The client shares no code with the relay: it pings and downloads through the kernel's own sockets.
"""

import json
import subprocess
import sys
from statistics import fmean, pstdev
from typing import NotRequired, TypedDict

from benchmarks.testbed.run import QOELAB

_LOSS_PINGS = 2500


class LinkMeasurement(TypedDict):
    """Holds what the client prints. A lost ping is None, and the last two keys need a download."""

    idle_ms: list[float | None]
    loaded_ms: NotRequired[list[float | None]]
    kbps: NotRequired[float]


def measure_link(pings: int, seconds: float, **parameters: object) -> LinkMeasurement:
    """Pings and then downloads for `seconds` over a link whose `parameters` are `lab exec`'s options."""
    options = [f"--{name.replace('_', '-')}={value}" for name, value in parameters.items()]
    client = [sys.executable, "-m", "benchmarks.link_client", str(pings), str(seconds)]
    command = [QOELAB, "lab", "exec", "--rung=640x360@2000", "--content=busy", "--seconds=2", *options]
    measured: LinkMeasurement = json.loads(subprocess.check_output([*command, "--", *client]))
    return measured


def answered_rtts(rtts: list[float | None]) -> list[float]:
    """Returns the round trips of the pings that were answered."""
    return [rtt for rtt in rtts if rtt is not None]


def _print_throughput() -> None:
    print("| set, kbit/s | TCP payload | error | round trip of 40 ms, under load |\n|---|---|---|---|")
    for kbps in (200, 1000, 5000, 20_000, 50_000):
        measured = measure_link(pings=1, seconds=45 if kbps < 1000 else 9, kbps=kbps, rtt_ms=40)
        loaded_ms = fmean(answered_rtts(measured["loaded_ms"]))
        payload_kbps = measured["kbps"]
        print(f"| {kbps:,} | {payload_kbps:,.0f} | {payload_kbps / kbps - 1:+.1%} | {loaded_ms:.0f} ms |")


def _print_delay() -> None:
    print("\n| set round trip, jitter, ms | measured mean | deviation |\n|---|---|---|")
    for rtt_ms, jitter_ms, pings in ((0, 0, 200), (10, 0, 200), (100, 0, 200), (600, 0, 200), (50, 10, 6000)):
        rtts = answered_rtts(
            measure_link(pings, seconds=0, kbps=10_000, rtt_ms=rtt_ms, jitter_ms=jitter_ms)["idle_ms"]
        )
        print(f"| {rtt_ms}, {jitter_ms} | {fmean(rtts):.2f} | {pstdev(rtts):.2f} |")


def _print_loss() -> None:
    print("\n| set loss, % | of 2,500 pings | 95% binomial interval |\n|---|---|---|")
    for seed, pct in enumerate((0.5, 2, 10)):
        measured = measure_link(_LOSS_PINGS, seconds=0, kbps=10_000, rtt_ms=20, loss_pct=pct, seed=seed)
        lost_pct = 100 * measured["idle_ms"].count(None) / _LOSS_PINGS
        margin = 1.96 * (pct * (100 - pct) / _LOSS_PINGS) ** 0.5
        print(f"| {pct} | {lost_pct:.2f} | {pct - margin:.2f} to {pct + margin:.2f} |")


def _print_congestion_control() -> None:
    print("\n| 20 Mbit/s, 40 ms, 2% loss | TCP payload, kbit/s |\n|---|---|")
    for name in ("cubic", "bbr"):
        measured = measure_link(
            pings=1, seconds=9, kbps=20_000, rtt_ms=40, loss_pct=2, congestion_control=name
        )
        print(f"| {name} | {measured['kbps']:,.0f} |")


def main() -> None:
    """Prints a table for each property of the link."""
    _print_throughput()
    _print_delay()
    _print_loss()
    _print_congestion_control()


if __name__ == "__main__":
    main()
