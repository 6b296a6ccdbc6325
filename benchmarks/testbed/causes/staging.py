"""Plays one scenario, and writes its recording to a file.

    python -m benchmarks.testbed.causes.staging CAUSE DRAW FILE

It needs a process of its own, which it moves into a network namespace.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.testbed.causes.scenarios import CAUSES, DISPLAY, WATCH_S, Scenario, draw_scenario
from benchmarks.testbed.faults.origin import faulty_origin
from benchmarks.testbed.faults.players import page_files
from collector.lab.emulation.testbed import Testbed
from collector.lab.ladder import cached_ladder
from collector.lab.server import FileHandler
from collector.recorder.job import Job
from collector.recorder.plan import make_plan
from collector.recorder.players.libraries import LIBRARIES, fetch_library
from collector.recorder.recipes.recipe import choose_recipe
from collector.recorder.record import record
from storage.codec import pack
from storage.recording import Recording

# The fault matrix's clips are 360p, and its faults are over sooner.
_MATRIX_DISPLAY = "640x360"
_MATRIX_WATCH_S = 10


def play(scenario: Scenario) -> Recording:
    """Stages the scenario's fault, and returns the recording of a session with it."""
    if scenario.cell:
        with faulty_origin(scenario.cell.player, scenario.cell.fault) as origin:
            plan = make_plan(
                origin.page_url,
                seconds=_MATRIX_WATCH_S,
                timeout_s=scenario.timeout_s,
                display=_MATRIX_DISPLAY,
            )
            return record(Job(plan, choose_recipe(plan.url), sealed=True))
    player = None if scenario.page else scenario.player
    plan = make_plan(
        scenario.url, seconds=WATCH_S, timeout_s=scenario.timeout_s, display=DISPLAY, player=player
    )
    with tempfile.TemporaryDirectory() as folder:
        for file in (*cached_ladder(scenario.ladder).iterdir(), *page_files()):
            Path(folder, file.name).symlink_to(file)
        for library in LIBRARIES:
            file = fetch_library(library)
            Path(folder, file.name).symlink_to(file)
        handler = scenario.server_fault.handler() if scenario.server_fault else FileHandler
        testbed = Testbed(Path(folder), scenario.link, handler)
        with _troubled_probe(scenario):
            recording = record(Job(plan, choose_recipe(plan.url), sealed=True))
        testbed.close()
    return recording


@contextlib.contextmanager
def _troubled_probe(scenario: Scenario) -> Iterator[None]:
    if scenario.kill_after_s:
        threading.Timer(scenario.kill_after_s, _kill_own_renderers).start()
    if scenario.busy_loops:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(scenario.busy_loops)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def _kill_own_renderers() -> None:
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "--type=renderer" in " ".join(child.cmdline()):
                child.kill()


if __name__ == "__main__":
    cause_name, draw, output = sys.argv[1:]
    [cause] = (kind for kind in CAUSES if kind == cause_name)
    Path(output).write_bytes(pack(play(draw_scenario(cause, int(draw)))))
