"""Defines what `qoelab demo` plays: one ladder over a good, a slow and an interrupted link.

A ladder is one video encoded at several sizes and bitrates, which are its rungs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from collector.derive.network.link_capacity import steady_link
from collector.lab.ladder import HLS_MANIFEST, Ladder, Rung
from collector.lab.stage import PacedStage
from collector.recorder.job import Job
from collector.recorder.plan import make_plan
from collector.recorder.recipes.recipe import Recipe
from collector.recorder.record import record
from collector.recorder.visit.watch import Progress
from storage.lab import LabRun, Link
from storage.recording import Recording

# Each rung lies inside the bitrates for which P.1203 was validated, and 32 s is above its 30 s minimum.
LADDER = Ladder((Rung(640, 360, 350), Rung(1280, 720, 1600), Rung(1920, 1080, 4000)), seconds=32)
WATCH_S = 44.0


@dataclass(frozen=True)
class DemoScenario:
    """One of the demo's links, with the two lines that head its column in the results."""

    name: str
    description: str
    link: Link


SCENARIOS = (
    DemoScenario("good link", "30 Mbit/s", steady_link(30_000)),
    DemoScenario("slow link", "2.5 Mbit/s", steady_link(2_500)),
    DemoScenario("interrupted link", "8 Mbit/s, down for 15 s", steady_link(8_000, outage_s=(5, 20))),
)


def play_scenario(folder: Path, scenario: DemoScenario, on_progress: Callable[[Progress], None]) -> Recording:
    """Serves the encoded ladder in `folder` at the scenario's pace, and records a session of it.

    It uses the browser's own HLS player, which needs nothing installed. Its probe is called "demo", which
    sets these sessions apart from the user's own.
    """
    run = LabRun(link=scenario.link, shaping="paced", content=LADDER.content.name, ladder="demo")
    plan = make_plan(f"http://127.0.0.1/{HLS_MANIFEST}", seconds=WATCH_S, target=scenario.name, probe="demo")
    stage = PacedStage(folder, run)
    return stage.finish(record(stage.point_at_server(Job(plan, Recipe(name="demo"))), on_progress))
