"""`translate` on held-out sessions of the sample, and `allocate`'s speed: python -m benchmarks.translation

The baseline answers with the nearest measured session. A tolerance is that of the QoS-QoE translation paper.
"""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

import qoelab
from collector.lab.sample import SESSIONS
from modeling.arrays import Floats
from modeling.augmentation.profiles import read_profiles
from modeling.models.intervals import folds
from modeling.source import SessionSource
from modeling.translation.lab import Lab
from modeling.translation.links import lab_sessions
from scoring.p1203.model import standin_model
from storage.session import Session

FOLDS = 10
MOS_TOLERANCE, RATE_TOLERANCE = 0.3, 0.1
VIEWERS = 1000


def sample_lab(sessions: Sequence[Session] | None = None) -> tuple[Lab, list[Session]]:
    found, origin = lab_sessions(SessionSource("no such store", SESSIONS))
    return Lab(sessions or found, origin, read_profiles(), standin_model()), found


def answers(lab: Lab, session: Session, *, told: bool) -> dict[str, float]:
    """In reverse, the throughput whose mean MOS is nearest to the session's, at its delay and loss."""
    viewing = lab.viewing(player=session.player, content=session.lab_content) if told else lab.viewing()
    link, mos = (
        np.array([session.lab_kbps, session.lab_rtt_ms, session.lab_loss_pct], float),
        session.mos or 1,
    )
    at = lab.no_better(link)[None]
    mean, low, high = np.ravel(lab.mos(viewing).estimate(at, viewing.choice))
    haste, slow, quick = np.ravel(lab.haste.estimate(at, viewing.choice))
    rates = np.geomspace(lab.least[0], lab.greatest[0], 300)
    curve = lab.mos(viewing).mean(
        np.column_stack([rates, at[:, 1:].repeat(len(rates), axis=0)]), viewing.choice
    )
    others = np.flatnonzero(viewing.choice.among(lab.table))
    paths = np.log((lab.links[others, 1:] + [10, 0.1]) / (link[1:] + np.array([10, 0.1]))) / 2
    like = others[np.argmin((paths**2).sum(axis=1) + (lab.scores(viewing)[others] - mos) ** 2)]
    own_haste = -np.log(session.startup_delay_s or np.inf)
    return {
        "mos": mos,
        "forward": mean,
        "forward_nearest": lab.nearest(link, viewing, 1)[0]["mos"],
        "mos_covered": low <= mos <= high,
        "assured": mos >= lab.mos(viewing).bands(viewing.choice, 0.1).around(np.array([mean]))[1][0],
        "startup_covered": slow <= own_haste <= quick,
        "startup_error": abs(np.exp(own_haste - haste) - 1),
        "stalled": session.stall_count != 0,
        "stall_chance": 1 - lab.smoothness.mean(at, viewing.choice)[0],
        "kbps": link[0],
        "reverse": rates[np.argmin(np.abs(curve - mos))],
        "reverse_nearest": lab.links[like, 0],
    }


def merit(found: Floats, actual: Floats, tolerance: Floats | float) -> str:
    errors = np.abs(found - actual)
    share = errors / actual
    return f"MAPE {share.mean():.1%} (median {np.median(share):.1%}), in δ {np.mean(errors <= tolerance):.1%}"


def held_out() -> None:
    sessions = sample_lab()[1]
    rows: dict[bool, list[dict[str, float]]] = {False: [], True: []}
    for learned, unseen in folds(np.arange(len(sessions)), 1, FOLDS):
        lab = sample_lab([sessions[n] for n in learned])[0]
        for told in (False, True):
            rows[told] += [answers(lab, sessions[n], told=told) for n in unseen]
    for told, found in rows.items():
        table = {name: np.array([row[name] for row in found], float) for name in found[0]}
        print(f"{len(found)} sessions, {'with' if told else 'without'} the player and the content")
        for name in ("forward", "forward_nearest"):
            print(f"  {name}:", merit(table[name], table["mos"], MOS_TOLERANCE))
        for name in ("reverse", "reverse_nearest"):
            print(f"  {name}:", merit(table[name], table["kbps"], RATE_TOLERANCE * table["kbps"]))
        for name in ("mos_covered", "assured", "startup_covered", "startup_error"):
            print(f"  {name}: {table[name].mean():.1%}")
        brier = np.mean((table["stall_chance"] - table["stalled"]) ** 2)
        print(f"  stalls: Brier score {brier:.3f}, and {table['stalled'].var():.3f} for their share alone")


def allocation() -> None:
    """The first call also fits a curve for each profile."""
    lab, random = sample_lab()[0], np.random.default_rng(1)
    viewers = pd.DataFrame(
        {
            "profile": random.choice(list(lab.profiles), VIEWERS),
            "throughput_kbps": np.exp(random.uniform(np.log(500), np.log(30_000), VIEWERS)).round(),
            "rtt_ms": random.uniform(10, 200, VIEWERS),
            "loss_pct": random.choice([0, 0, 0.1, 1, 3], VIEWERS),
        }
    )
    for objective, kbps in (("mean", 1500), ("mean", 1500), ("mean", 700), ("mean", 3000), ("worst", 1500)):
        began = time.perf_counter()
        found = qoelab.allocate(viewers, kbps * VIEWERS, objective=objective, lab=lab)  # type: ignore[arg-type]
        took_s, figures = time.perf_counter() - began, (found[name] for name in ("gain", "optimal_within"))
        print(
            f"{objective} at {kbps} kbit/s each: {took_s:.2f} s, gain {{}}, optimal within {{}}".format(
                *figures
            )
        )


if __name__ == "__main__":
    held_out()
    allocation()
