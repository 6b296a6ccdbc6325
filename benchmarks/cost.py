"""Measures the CPU and wall time of a measurement, beside bare Selenium playing the same page.

    python -m benchmarks.cost [--seconds S] [--runs N] [STREAM...]

It runs only on Linux.
"""

import argparse
import contextlib
import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.testbed.cases import page
from benchmarks.testbed.run import start_measuring, wait_for_session
from benchmarks.testbed.site import site
from collector.derive.network.link_capacity import steady_link
from collector.lab.ladder import Ladder, Rung, cached_ladder

_PR_SET_CHILD_SUBREAPER = 36
_STREAMS = {"720p": Rung(1280, 720, 2000), "1080p": Rung(1920, 1080, 4000)}


class _Cost(NamedTuple):
    """Holds the CPU time of all of a run's processes, and its wall time beyond start-up and playback."""

    cpu_s: float
    extra_wall_s: float


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cost_of(play: Callable[[], float]) -> _Cost:
    cpu_before_s = _children_cpu_s()
    began = time.monotonic()
    video_s = play()
    extra_wall_s = time.monotonic() - began - video_s
    # A process's CPU time is counted only once it has been waited for.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return _Cost(_children_cpu_s() - cpu_before_s, extra_wall_s)


def _median_cost(costs: list[_Cost]) -> _Cost:
    return _Cost(median(cost.cpu_s for cost in costs), median(cost.extra_wall_s for cost in costs))


def _play_bare(url: str, seconds: float) -> float:
    """Plays the page with Selenium alone, and returns the seconds of start-up and playback."""
    command = [sys.executable, "-m", "benchmarks.bare_playback", url, str(seconds)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout) + seconds


def _play_measured(url: str, seconds: float, folder: Path) -> float:
    """Measures the page with qoelab, and returns the seconds of start-up and playback."""
    session = wait_for_session(start_measuring(folder, url, "--seconds", str(seconds)))
    if session["status"] != "ok":
        raise RuntimeError(session["failure_reason"])
    return float(session["first_frame_s"]) + seconds


def main() -> None:
    """Prints a row of median costs for each stream."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", nargs="*", default=list(_STREAMS), help=" or ".join(_STREAMS))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many")
    arguments = parser.parse_args()
    # The browser's orphans become our children, or their CPU time would go uncounted.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    print("| stream | bare, CPU-s | qoelab, CPU-s | ratio | bare, extra wall s | qoelab, extra wall s |")
    print("|---|---|---|---|---|---|")
    for name in arguments.streams:
        media = cached_ladder(Ladder((_STREAMS[name],), int(arguments.seconds) + 10))
        with site(media, link=steady_link(20_000)) as served, tempfile.TemporaryDirectory() as folder:
            url = served.url + page("hlsjs")
            bare_costs, our_costs = [], []
            for _ in range(arguments.runs):
                bare_costs.append(_cost_of(partial(_play_bare, url, arguments.seconds)))
                our_costs.append(_cost_of(partial(_play_measured, url, arguments.seconds, Path(folder))))
        bare, ours = _median_cost(bare_costs), _median_cost(our_costs)
        cpu = f"{bare.cpu_s:.1f} | {ours.cpu_s:.1f} | {ours.cpu_s / bare.cpu_s:.2f}"
        print(f"| {name} | {cpu} | {bare.extra_wall_s:.1f} | {ours.extra_wall_s:.1f} |")


if __name__ == "__main__":
    main()
