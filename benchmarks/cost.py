"""CPU and wall time of a measurement, beside bare Selenium playing the same page. Linux only."""

import argparse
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

from benchmarks.testbed.cases import page
from benchmarks.testbed.run import result_of, start_measuring
from benchmarks.testbed.site import site
from collector.derive.network.link_capacity import steady
from collector.lab.ladder import Ladder, Rung, cached_ladder

_PR_SET_CHILD_SUBREAPER = 36
_STREAMS = {"720p": Rung(1280, 720, 2000), "1080p": Rung(1920, 1080, 4000)}


def _cost(run: Callable[[], float]) -> tuple[float, float]:
    """The CPU seconds of every process that `run` starts, and the wall time beyond what it returns."""

    def used_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before_s, began = used_s(), time.monotonic()
    wanted_s = run()
    beyond_s = time.monotonic() - began - wanted_s
    try:
        while True:
            os.wait()
    except ChildProcessError:
        return used_s() - before_s, beyond_s


def _bare(url: str, seconds: float) -> float:
    command = [sys.executable, "-m", "benchmarks.bare_playback", url, str(seconds)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout) + seconds


def _measured(url: str, seconds: float, folder: Path) -> float:
    session = result_of(start_measuring(folder, url, "--seconds", str(seconds)))
    if session["status"] != "ok":
        raise RuntimeError(session["failure_reason"])
    return float(session["first_frame_s"]) + seconds


def main() -> None:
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
        with site(media, link=steady(20_000)) as served, tempfile.TemporaryDirectory() as folder:
            url = served.url + page("hlsjs")
            runs = [
                (
                    *_cost(partial(_bare, url, arguments.seconds)),
                    *_cost(partial(_measured, url, arguments.seconds, Path(folder))),
                )
                for _ in range(arguments.runs)
            ]
        bare_s, bare_wall_s, ours_s, our_wall_s = map(median, zip(*runs, strict=True))
        cpu = f"{bare_s:.1f} | {ours_s:.1f} | {ours_s / bare_s:.2f}"
        print(f"| {name} | {cpu} | {bare_wall_s:.1f} | {our_wall_s:.1f} |")


if __name__ == "__main__":
    main()
