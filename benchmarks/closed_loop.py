"""Plays sessions on the links that `translate --mos` recommends: python -m benchmarks.closed_loop STORE

It takes about 35 minutes on a quiet machine, and resumes from STORE. A link that reaches its target is tried
again at three quarters of the rate, and so on, until half of them have missed: that bounds the median need.
"""

import sys
from dataclasses import dataclass
from itertools import product
from random import Random

import qoelab
from benchmarks.translation import sample_lab
from collector.lab.campaign.runner import run_trials, valid_sessions
from collector.lab.contents import SourceVideo
from collector.lab.ladder import DEFAULT_RUNGS, lab_ladder, parse_rungs
from collector.lab.links.making import make_link
from collector.lab.trial import LabTrial, lab_job
from scoring.p1203.model import standin_model
from storage.lab import LabRun
from storage.store import Store

NAME = "closed-loop"
TARGETS = (2.5, 3.0, 3.5, 4.0)
LINKS = 45
STEP = 0.75
MOST_STEPS = 6
SECONDS = 32
KINDS = list(product(("hlsjs", "dashjs", "shaka"), ("calm", "moderate", "busy")))


@dataclass(frozen=True)
class Advice:
    number: int
    mos: float
    kbps: float
    rtt_ms: float
    loss_pct: float

    def trial(self, step: int) -> LabTrial:
        """The queue and the jitter, which the user does not state, are drawn as in the sample."""
        (player, content), random = KINDS[self.number % len(KINDS)], Random(self.number)
        figures = {"kbps": round(self.kbps * STEP**step), "rtt_ms": self.rtt_ms, "loss_pct": self.loss_pct}
        figures |= {
            "queue_ms": 50 * 12 ** random.random(),
            "jitter_ms": min(8 * random.random(), self.rtt_ms / 3),
        }
        run = LabRun(
            link=make_link(
                figures,
                preset=None,
                trace=None,
                congestion_control="cubic",
                seconds=SECONDS,
                seed=self.number,
            ),
            shaping="packets",
            content=content,
            ladder="default",
            campaign=NAME,
            draw=self.number,
            trial=f"{self.number}.{step}-{self.kbps:g}/{self.rtt_ms:g}/{self.loss_pct:g}",
        )
        job = lab_job(player, seconds=SECONDS, display="1920x1080", device="pc", target=NAME)
        return LabTrial(
            job, lab_ladder(parse_rungs(DEFAULT_RUNGS), SourceVideo(content), SECONDS), run, player
        )


def advice() -> list[Advice]:
    lab = sample_lab()[0]
    points = [(mos, point) for mos in TARGETS for point in qoelab.translate(mos=mos, lab=lab)["frontier"]]
    Random(0).shuffle(points)
    return [
        Advice(number, mos, point["throughput_kbps"], point["rtt_ms"], point["loss_pct"])
        for number, (mos, point) in enumerate((points * LINKS)[:LINKS])
    ]


def main(address: str) -> None:
    reaching, counts = advice(), list[int]()
    with Store(address, create=True) as store:
        for step in range(MOST_STEPS):
            trials = [each.trial(step) for each in reaching]
            for progress in run_trials(store, trials, standin_model(), at_once=2):
                print(f"step {step}: {progress.done} of {progress.total}", file=sys.stderr)
            found = valid_sessions(store, trials)
            if len(found) < len(trials):
                sys.exit("some sessions were invalid; run it again")
            scores = [found[str(trial.run.trial)].mos or 1 for trial in trials]
            reaching = [each for each, mos in zip(reaching, scores, strict=True) if mos >= each.mos]
            counts.append(len(reaching))
            print(
                f"at {STEP**step:.0%} of the rate, {len(reaching)} of {LINKS} links reach their target",
                flush=True,
            )
            if not counts[0]:
                sys.exit("no link reached its target, so the need is unknown")
            if counts[-1] <= counts[0] / 2:
                print(f"asked over needed, median: {STEP ** (1 - step):.2f} to {STEP**-step:.2f}")
                return
    print(f"asked over needed, median: over {STEP ** (1 - MOST_STEPS):.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
