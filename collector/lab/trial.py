"""One planned lab session."""

from dataclasses import dataclass

from collector.errors import PlanError
from collector.lab.ladder import DASH_MANIFEST, HLS_MANIFEST, Ladder, cached_ladder
from collector.lab.stage import Setup
from collector.lab.wire.testbed import URL
from collector.recorder.job import Job
from collector.recorder.plan import make_plan
from collector.recorder.players.libraries import LIBRARIES, library
from collector.recorder.recipes.recipe import Recipe
from storage.lab import LabRun

PROBE = "lab"
_MANIFESTS = {"hls": HLS_MANIFEST, "dash": DASH_MANIFEST}
_USUALLY_DASH = ("dashjs", "shaka")
# On the slowest links a player's first segment takes longer than `measure` would wait.
TIMEOUT_S = 60


@dataclass(frozen=True)
class LabTrial:
    """`player` is as the user named it. `siblings` are the keys of every player and ladder on its draw."""

    job: Job
    ladder: Ladder
    run: LabRun
    player: str
    siblings: frozenset[str] = frozenset()

    def prepare(self) -> Setup:
        """Encodes and fetches what the cache lacks. Inside the lab, nothing can be fetched."""
        if (player := self.job.plan.player) and player in LIBRARIES:
            library(player)
        return Setup(cached_ladder(self.ladder), self.run)


def lab_job(player: str, *, seconds: float, display: str, device: str, target: str) -> Job:
    """`player` may name its protocol, as in shaka:hls."""
    name, _, protocol = player.lower().replace(".", "").partition(":")
    protocol = protocol or ("dash" if name in _USUALLY_DASH else "hls")
    if protocol not in _MANIFESTS:
        raise PlanError(f"a player's protocol is hls or dash, not {protocol!r}")
    plan = make_plan(
        f"{URL}/{_MANIFESTS[protocol]}",
        seconds=seconds,
        timeout_s=TIMEOUT_S,
        display=display,
        device=device,
        player=name,
        target=target,
        probe=PROBE,
    )
    return Job(plan, Recipe(name="lab"))
