"""The links on which nine sessions in ten reach a MOS."""

from itertools import product
from typing import Any

import numpy as np

from modeling.arrays import Floats
from modeling.translation.lab import Lab, Viewing
from modeling.translation.links import BETTER, FIGURES, checked
from storage.errors import InputError

SHARE = 0.9
_SHOWN = {"rtt_ms": (10, 25, 50, 100, 200, 350), "loss_pct": (0, 0.1, 0.5, 1, 2, 5)}
# The first of these that the user left free is solved for.
_SOLVED = ("throughput_kbps", "loss_pct", "rtt_ms")


def reverse(lab: Lab, viewing: Viewing, mos: float, **given: float | None) -> dict[str, Any]:
    """`given` fixes any of FIGURES. Only links within the measured ranges are ever recommended."""
    if not 1 <= mos <= 5:
        raise InputError(f"a MOS lies between 1 and 5, not at {mos:g}")
    fixed = {name: checked(name, value) for name, value in given.items() if value is not None}
    solved = next((name for name in _SOLVED if name not in fixed), None)
    values = [[fixed[name]] if name in fixed else _candidates(lab, name, name == solved) for name in FIGURES]
    bands = lab.mos(viewing).bands(viewing.choice, tail=1 - SHARE)
    frontier, beyond = [], []
    for figures in product(
        *([0] if name == solved else each for name, each in zip(FIGURES, values, strict=True))
    ):
        axes = [
            each if name == solved else [one]
            for name, each, one in zip(FIGURES, values, figures, strict=True)
        ]
        links = np.array(list(product(*axes)), float)  # from the worst to the best
        mean, assured, _ = bands.around(lab.mos(viewing).mean(lab.no_better(links), viewing.choice))
        if lab.is_worse(links[-1]).any():
            beyond.append(_point(links[-1], None, None))
        elif (assured >= mos).any():
            first = np.argmax(assured >= mos)
            nearest = lab.nearest(links[first], viewing, 3)
            frontier.append(_point(links[first], assured[first], mean[first]) | {"nearest": nearest})
        else:
            beyond.append(_point(links[-1], assured[-1], mean[-1]))
    known = [point for point in beyond if point["assured_mos"]]
    best = None if frontier else max(known, key=lambda point: point["assured_mos"], default=None)
    link = np.array([fixed.get(name, least) for name, least in zip(FIGURES, lab.least, strict=True)])
    return {
        "target_mos": mos,
        "share": SHARE,
        "solved_for": solved,
        "reachable": bool(frontier) if frontier or known else None,
        "frontier": frontier,
        "out_of_reach": beyond,
        "best": best and best | {"nearest": lab.nearest(np.array([best[name] for name in FIGURES]), viewing)},
        "viewing": viewing.described(),
        "outside": lab.outside(link),
        "source": lab.source(synthetic=bool(viewing.profile)),
    }


def _candidates(lab: Lab, name: str, finely: bool) -> list[float]:
    column = FIGURES.index(name)
    least, greatest = float(lab.least[column]), float(lab.greatest[column])
    if not finely:
        return [value for value in _SHOWN[name] if least <= value <= greatest] or [greatest]
    steps = {float(f"{value:.2g}") for value in np.geomspace(max(least, 0.01), max(greatest, 0.01), 600)}
    within = sorted({least, greatest} | {value for value in steps if least < value < greatest})
    return within[:: BETTER[column]]


def _point(link: Floats, assured: float | None, mean: float | None) -> dict[str, Any]:
    """Nine sessions in ten reach `assured_mos`."""
    scores = {"assured_mos": assured, "mean_mos": mean}
    point = dict(zip(FIGURES, link.tolist(), strict=True))
    return point | {name: value and round(float(value), 3) for name, value in scores.items()}
