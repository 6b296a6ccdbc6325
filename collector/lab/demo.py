"""The demo's ladder and its three links."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from collector.derive.network.link_capacity import steady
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
class Scenario:
    name: str
    description: str
    link: Link


SCENARIOS = (
    Scenario("good link", "30 Mbit/s", steady(30_000)),
    Scenario("slow link", "2.5 Mbit/s", steady(2_500)),
    Scenario("interrupted link", "1 Mbit/s, down for 15 s", steady(1_000, outage_s=(5, 20))),
)


@contextlib.contextmanager
def served(folder: Path, scenario: Scenario) -> Iterator[Job]:
    """The browser's own HLS player needs nothing installed. The probe's name sets these sessions apart."""
    with serve(folder, scenario.link) as origin:
        plan = make_plan(f"{origin.url}/{HLS_MANIFEST}", seconds=_WATCH_S, target=scenario.name, probe="demo")
        yield Job(plan, Recipe(name="demo"))
