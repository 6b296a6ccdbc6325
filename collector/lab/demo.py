"""Defines what `qoelab demo` plays: one ladder over a good, a slow and an interrupted link.

A ladder is one video encoded at several sizes and bitrates, which are its rungs.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from collector.derive.network.link_capacity import steady_link
from collector.lab.ladder import HLS_MANIFEST, Ladder, Rung
from collector.lab.server import serve
from collector.recorder.job import Job
from collector.recorder.plan import make_plan
from collector.recorder.recipes.recipe import Recipe
from storage.lab import Link

# Each rung lies inside the bitrates for which P.1203 was validated, and 32 s is above its 30 s minimum.
LADDER = Ladder((Rung(640, 360, 350), Rung(1280, 720, 1600), Rung(1920, 1080, 4000)), seconds=32)
_WATCH_S = 44.0


@dataclass(frozen=True)
class DemoScenario:
    """One of the demo's links, with the two lines that head its column in the results."""

    name: str
    description: str
    link: Link


SCENARIOS = (
    DemoScenario("good link", "30 Mbit/s", steady_link(30_000)),
    DemoScenario("slow link", "2.5 Mbit/s", steady_link(2_500)),
    DemoScenario("interrupted link", "1 Mbit/s, down for 15 s", steady_link(1_000, outage_s=(5, 20))),
)


@contextlib.contextmanager
def serve_scenario(folder: Path, scenario: DemoScenario) -> Iterator[Job]:
    """Serves the encoded ladder in `folder` at the scenario's pace, and yields the job that plays it.

    The job uses the browser's own HLS player, which needs nothing installed. Its probe is called "demo",
    which sets these sessions apart from the user's own.
    """
    with serve(folder, scenario.link) as origin:
        plan = make_plan(f"{origin.url}/{HLS_MANIFEST}", seconds=_WATCH_S, target=scenario.name, probe="demo")
        yield Job(plan, Recipe(name="demo"))
