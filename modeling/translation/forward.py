"""What a viewer gets on a link."""

from typing import Any

import numpy as np

from modeling.translation.lab import REACH, Lab, Viewing
from modeling.translation.links import FIGURES, checked


def forward(
    lab: Lab, viewing: Viewing, throughput_kbps: float, rtt_ms: float, loss_pct: float
) -> dict[str, Any]:
    """The intervals are 90% ones: of single sessions for the MOS and the start-up, and of the chance itself.

    A link that is worse than any measured may be any amount worse, so that end of its intervals is open.
    """
    link = np.array(list(map(checked, FIGURES, (throughput_kbps, rtt_ms, loss_pct))))
    at, choice = lab.no_better(link)[None], viewing.choice
    mos, mos_low, mos_high = np.ravel(lab.mos(viewing).estimate(at, choice))
    startup, startup_high, startup_low = np.exp(-np.ravel(lab.haste.estimate(at, choice)))
    stall, stall_high, stall_low = 1 - np.ravel(lab.smoothness.estimate(at, choice))
    figures = {
        "mos": mos,
        "mos_low": mos_low,
        "mos_high": mos_high,
        "startup_delay_s": startup,
        "startup_delay_low_s": startup_low,
        "startup_delay_high_s": startup_high,
        "stall_chance": stall,
        "stall_chance_low": stall_low,
        "stall_chance_high": stall_high,
    }
    answer: dict[str, Any] = {name: round(float(value), 3) for name, value in figures.items()}
    if lab.is_worse(link).any():
        answer |= {"mos_low": 1.0, "startup_delay_high_s": None, "stall_chance_high": 1.0}
    if lab.is_worse(link, REACH).any():
        answer |= dict.fromkeys(("mos", "startup_delay_s", "stall_chance"))
        answer |= _best_case(lab, viewing, link)
    return answer | {
        "link": dict(zip(FIGURES, link.tolist(), strict=True)),
        "viewing": viewing.described(),
        "outside": lab.outside(link),
        "nearest": lab.nearest(link, viewing),
        "nearest_are_far": lab.is_far(link),
        "source": lab.source(synthetic=bool(viewing.profile)),
    }


def _best_case(lab: Lab, viewing: Viewing, link: Any) -> dict[str, Any]:
    """It is no better than the nearest link that has an answer."""
    nearest = forward(
        lab, viewing, max(link[0], lab.least[0] / REACH), *np.minimum(link, lab.greatest * REACH)[1:]
    )
    return {name: nearest[name] for name in ("mos_high", "startup_delay_low_s", "stall_chance_low")}
