"""Plays sessions on the links that `translate --mos` recommends: python -m benchmarks.closed_loop STORE

It takes about 35 minutes on a quiet machine, and resumes from STORE. A link that reaches its target is tried
again at three quarters of the rate, and so on, until half of them have missed: that bounds the median need.
"""

import sys
from dataclasses import dataclass
from itertools import cycle, islice, product
from random import Random

import qoelab
from benchmarks.translation import sample_lab
from collector.lab.campaign.runner import run_trials, valid_sessions
from collector.lab.contents import SourceVideo
from collector.lab.ladder import DEFAULT_RUNGS, lab_ladder, parse_rungs
from collector.lab.links.builder import make_link
from collector.lab.trial import LabTrial, lab_job
from scoring.p1203.model import standin_model
from storage.lab import LabRun
from storage.store import Store

CAMPAIGN = "closed-loop"
TARGET_SCORES = (2.5, 3.0, 3.5, 4.0)
LINK_COUNT = 45
RATE_FACTOR = 0.75
MAX_STEPS = 6
SECONDS = 32
PLAYERS_AND_CONTENTS = list(product(("hlsjs", "dashjs", "shaka"), ("calm", "moderate", "busy")))


@dataclass(frozen=True)
class Advice:
    """Holds a link that `translate` recommends for the target `mos`. `number` seeds its trials."""

    number: int
    mos: float
    kbps: float
    rtt_ms: float
    loss_pct: float

    def trial(self, step: int) -> LabTrial:
        """Returns a trial on this link, with its rate cut `step` times.

        The queue and the jitter, which the user does not state, are drawn as in the sample.
        """
        player, content = PLAYERS_AND_CONTENTS[self.number % len(PLAYERS_AND_CONTENTS)]
        random = Random(self.number)
        parameters = {
            "kbps": round(self.kbps * RATE_FACTOR**step),
            "rtt_ms": self.rtt_ms,
            "loss_pct": self.loss_pct,
        }
        parameters |= {
            "queue_ms": 50 * 12 ** random.random(),
            "jitter_ms": min(8 * random.random(), self.rtt_ms / 3),
        }
        run = LabRun(
            link=make_link(
                parameters,
                preset=None,
                trace=None,
                congestion_control="cubic",
                seconds=SECONDS,
                seed=self.number,
            ),
            shaping="packets",
            content=content,
            ladder="default",
            campaign=CAMPAIGN,
            draw=self.number,
            trial=f"{self.number}.{step}-{self.kbps:g}/{self.rtt_ms:g}/{self.loss_pct:g}",
        )
        job = lab_job(player, seconds=SECONDS, display="1920x1080", device="pc", target=CAMPAIGN)
        return LabTrial(
            job, lab_ladder(parse_rungs(DEFAULT_RUNGS), SourceVideo(content), SECONDS), run, player
        )


def recommended_links() -> list[Advice]:
    """Draws `LINK_COUNT` links from the frontiers of the targets, and repeats them if there are too few."""
    lab = sample_lab()
    points = [
        (mos, point) for mos in TARGET_SCORES for point in qoelab.translate(mos=mos, lab=lab)["frontier"]
    ]
    Random(0).shuffle(points)
    return [
        Advice(number, mos, point["throughput_kbps"], point["rtt_ms"], point["loss_pct"])
        for number, (mos, point) in enumerate(islice(cycle(points), LINK_COUNT))
    ]


def main(address: str) -> None:
    """Prints how many links reach their target at each rate, and by how much the advice exceeds the need."""
    reaching = recommended_links()
    counts: list[int] = []
    with Store(address, create=True) as store:
        for step in range(MAX_STEPS):
            trials = [link.trial(step) for link in reaching]
            for progress in run_trials(store, trials, standin_model(), at_once=2):
                print(f"step {step}: {progress.done} of {progress.total}", file=sys.stderr)
            sessions = valid_sessions(store, trials)
            if len(sessions) < len(trials):
                sys.exit("some sessions were invalid; run it again")
            scores = [sessions[str(trial.run.trial)].mos or 1 for trial in trials]
            reaching = [link for link, mos in zip(reaching, scores, strict=True) if mos >= link.mos]
            counts.append(len(reaching))
            share = f"{len(reaching)} of {LINK_COUNT}"
            print(f"at {RATE_FACTOR**step:.0%} of the rate, {share} links reach their target", flush=True)
            if not counts[0]:
                sys.exit("no link reached its target, so the need is unknown")
            if counts[-1] <= counts[0] / 2:
                print(
                    f"asked over needed, median: {RATE_FACTOR ** (1 - step):.2f} to {RATE_FACTOR**-step:.2f}"
                )
                return
    print(f"asked over needed, median: over {RATE_FACTOR ** (1 - MAX_STEPS):.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
