"""The lab's link, set against measured: python -m benchmarks.link

The client shares no code with the relay: it pings and downloads through the kernel's own sockets.
"""

import json
import subprocess
import sys
from statistics import fmean, pstdev
from typing import Any

from benchmarks.testbed.run import QOELAB


def behind(pings: int, seconds: float, **figures: object) -> dict[str, Any]:
    options = [f"--{name.replace('_', '-')}={value}" for name, value in figures.items()]
    client = [sys.executable, "-m", "benchmarks.link_client", str(pings), str(seconds)]
    command = [QOELAB, "lab", "exec", "--rung=640x360@2000", "--content=busy", "--seconds=2", *options]
    found: dict[str, Any] = json.loads(subprocess.check_output([*command, "--", *client]))
    return found


def replies(rtts: list[float | None]) -> list[float]:
    return [rtt for rtt in rtts if rtt is not None]


def main() -> None:
    print("| set, kbit/s | TCP payload | error | round trip of 40 ms, under load |\n|---|---|---|---|")
    for kbps in (200, 1000, 5000, 20_000, 50_000):
        found = behind(1, 45 if kbps < 1000 else 9, kbps=kbps, rtt_ms=40)
        loaded_ms = fmean(replies(found["loaded_ms"]))
        print(f"| {kbps:,} | {found['kbps']:,.0f} | {found['kbps'] / kbps - 1:+.1%} | {loaded_ms:.0f} ms |")
    print("\n| set round trip, jitter, ms | measured mean | deviation |\n|---|---|---|")
    for rtt_ms, jitter_ms, pings in ((0, 0, 200), (10, 0, 200), (100, 0, 200), (600, 0, 200), (50, 10, 6000)):
        rtts = replies(behind(pings, 0, kbps=10_000, rtt_ms=rtt_ms, jitter_ms=jitter_ms)["idle_ms"])
        print(f"| {rtt_ms}, {jitter_ms} | {fmean(rtts):.2f} | {pstdev(rtts):.2f} |")
    print("\n| set loss, % | of 2,500 pings | 95% binomial interval |\n|---|---|---|")
    for seed, pct in enumerate((0.5, 2, 10)):
        lost = behind(2500, 0, kbps=10_000, rtt_ms=20, loss_pct=pct, seed=seed)["idle_ms"].count(None)
        margin = 1.96 * (pct * (100 - pct) / 2500) ** 0.5
        print(f"| {pct} | {lost / 25:.2f} | {pct - margin:.2f} to {pct + margin:.2f} |")
    print("\n| 20 Mbit/s, 40 ms, 2% loss | TCP payload, kbit/s |\n|---|---|")
    for name in ("cubic", "bbr"):
        found = behind(1, 9, kbps=20_000, rtt_ms=40, loss_pct=2, congestion_control=name)
        print(f"| {name} | {found['kbps']:,.0f} |")


if __name__ == "__main__":
    main()
