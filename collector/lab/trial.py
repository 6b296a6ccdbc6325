"""Describes a trial, which is one planned lab session."""

from dataclasses import dataclass

from collector.errors import PlanError
from collector.lab.emulation.testbed import SERVER_URL
from collector.lab.ladder import DASH_MANIFEST, HLS_MANIFEST, Ladder, cached_ladder
from collector.lab.stage import LabStage
from collector.recorder.job import Job
from collector.recorder.plan import make_plan
from collector.recorder.players.libraries import LIBRARIES, fetch_library
from collector.recorder.recipes.recipe import Recipe
from storage.lab import LabRun

LAB_PROBE = "lab"  # the probe name under which lab sessions are stored

_MANIFESTS = {"hls": HLS_MANIFEST, "dash": DASH_MANIFEST}
_DASH_BY_DEFAULT = ("dashjs", "shaka")
# On the slowest links a player's first segment takes longer than `measure` would wait.
_START_TIMEOUT_S = 60


@dataclass(frozen=True)
class LabTrial:
    """One session to run: which player plays which ladder (a video's renditions) over which link.

    Attributes:
        run: The link and the other true conditions, which are stored with the session.
        player: The player as the user named it, such as "hls.js".
        sibling_keys: The trial keys of every player and ladder on the same random link and in the same
            repeat, including combinations that are not planned.
    """

    job: Job
    ladder: Ladder
    run: LabRun
    player: str
    sibling_keys: frozenset[str] = frozenset()

    def prepare(self) -> LabStage:
        """Encodes the ladder and fetches the player, unless they are cached, and returns the stage to set up.

        This comes before the worker starts, because nothing can be fetched from behind the link.
        """
        player = self.job.plan.player
        if player and player in LIBRARIES:
            fetch_library(player)
        return LabStage(cached_ladder(self.ladder), self.run)


def lab_job(player: str, *, seconds: float, display: str, device: str, target: str) -> Job:
    """Returns the job that plays a ladder from the lab's server.

    Args:
        player: A player's name, which may end in its protocol, as in "shaka:hls".
        seconds: How long to watch.
        display: The viewport, and the display that is scored, such as "1920x1080".
        device: "pc" or "mobile".
        target: The name under which the session is stored.
    """
    name, _, protocol = player.lower().replace(".", "").partition(":")
    if not protocol:
        protocol = "dash" if name in _DASH_BY_DEFAULT else "hls"
    if protocol not in _MANIFESTS:
        raise PlanError(f"a player's protocol is hls or dash, not {protocol!r}")
    plan = make_plan(
        f"{SERVER_URL}/{_MANIFESTS[protocol]}",
        seconds=seconds,
        timeout_s=_START_TIMEOUT_S,
        display=display,
        device=device,
        player=name,
        target=target,
        probe=LAB_PROBE,
    )
    return Job(plan, Recipe(name="lab"))
