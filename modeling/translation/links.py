"""A link as people state it, and the measured ones that answers rest on."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from operator import attrgetter
from statistics import median_low, mode

import numpy as np
import pandas as pd

from modeling.arrays import Floats
from modeling.augmentation.profiles import Profile
from modeling.data.dataset import FIVE_POINT
from modeling.data.stored import factors_of_sessions
from modeling.source import ENOUGH, THE_SAMPLE, Provenance, SessionSource
from scoring.label import rescore
from scoring.p1203 import Model
from storage.errors import InputError
from storage.schema import sessions
from storage.session import Session

# The columns of an array of links. A network is better where BETTER times a figure is greater.
FIGURES = ("throughput_kbps", "rtt_ms", "loss_pct")
BETTER = np.array([1, -1, -1])
DEVICES = ("pc", "mobile")
MOST_SESSIONS = 3000
_LIMITS = {"throughput_kbps": (1, 1e8), "rtt_ms": (0, 60_000), "loss_pct": (0, 100)}
_STEADY = 0.99
_LEAST_LINKS = 20


def checked(name: str, value: float) -> float:
    least, most = _LIMITS[name]
    if not (isfinite(value) and least <= value <= most):
        raise InputError(f"{name} must be from {least:,} to {most:,.0f}, not {value:g}")
    return float(value)


def lab_sessions(source: SessionSource) -> tuple[list[Session], Provenance]:
    """Those on steady packet-level links: three figures do not describe any other."""
    c = sessions.c
    steady = [c.status != "invalid", c.lab_loss_pct.is_not(None), c.lab_min_kbps >= _STEADY * c.lab_kbps]
    lists = ("segments", "stalls", "seconds")
    found, origin = source.newest("lab sessions on steady links", steady, most=MOST_SESSIONS, lists=lists)
    alike = _alike(found)
    if origin.name != THE_SAMPLE:
        count = len({(each.lab_kbps, each.lab_rtt_ms, each.lab_loss_pct) for each in alike})
        if len(alike) < ENOUGH or count < _LEAST_LINKS:
            found, origin = source.sample(
                f"{origin.name} has {len(alike)} comparable lab sessions on {count} steady links,"
                f" and it takes {ENOUGH} on {_LEAST_LINKS}"
            )
            return _alike(found), origin
        if others := len(found) - len(alike):
            note = f"They have the ladder {alike[0].lab_ladder}; {others:,} with another setup are left out."
            origin = replace(origin, notes=(*origin.notes, note))
    return alike, origin


def _alike(found: Sequence[Session]) -> list[Session]:
    """The steady ones with the commonest ladder, display and congestion control, and of the usual length."""
    setup = attrgetter("lab_ladder", "display_width_px", "display_height_px", "lab_congestion_control")
    steady = [each for each in found if each.lab_kbps and (each.lab_min_kbps or 0) >= _STEADY * each.lab_kbps]
    commonest = mode(map(setup, steady)) if steady else None
    alike = [each for each in steady if setup(each) == commonest]
    usual_s = median_low([each.watched_s for each in alike if each.watched_s] or [0])
    return [each for each in alike if each.mos is None or 0.75 <= (each.watched_s or 0) / usual_s <= 1.25]


def conditions(found: Sequence[Session]) -> pd.DataFrame:
    """With what each viewer had to put up with. A session that failed counts as stalled."""
    rows = [
        (
            s.id,
            s.lab_kbps,
            s.lab_rtt_ms,
            s.lab_loss_pct,
            s.player,
            s.lab_content,
            s.startup_delay_s,
            s.stall_count != 0,
        )
        for s in found
    ]
    table = pd.DataFrame(rows, columns=["id", *FIGURES, "player", "content", "startup_delay_s", "stalled"])
    return table.astype({"startup_delay_s": float}).fillna({"player": "native"})


def on_device(found: Sequence[Session], device: str, model: Model) -> list[Session]:
    """What was played, scored as if it had been watched on that."""
    return [
        each
        if (each.device, each.mos_model) == (device, model.name)
        else rescore(replace(each, device=device), model)
        for each in found
    ]


def scores(found: Sequence[Session], profile: Profile | None) -> Floats:
    """A session that failed has no MOS, and must not make its link look good. It counts as 1."""
    mos = np.array([each.mos or 1 for each in found], float)
    return (
        np.nan_to_num(profile.scores(mos, FIVE_POINT, factors_of_sessions(found)), nan=1) if profile else mos
    )
