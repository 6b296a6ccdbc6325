"""A row for each second of playback: what the network's side had seen, and what came next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor, inf

import numpy as np
from numpy.typing import NDArray

from modeling.arrays import Floats, Integers
from scoring.wall_time import wall_s
from scoring.warning.features import NAMES, features_at, first_request_s, has_pings
from scoring.warning.model import EARLY_S, HORIZON_S
from storage.session import Session

# A long session must not outweigh the rest.
_MOST_SECONDS = 120


@dataclass(frozen=True, eq=False)
class Seconds:
    """`session` numbers the sessions. `next_stall_s` and `next_drop_s` are the times until one begins.

    `was_troubled` says whether one began in the last HORIZON_S, which only the player knows.
    """

    features: Floats
    session: Integers
    time_s: Floats
    watched_s: Floats
    next_stall_s: Floats
    next_drop_s: Floats
    was_troubled: NDArray[np.bool_]

    @property
    def next_s(self) -> Floats:
        return np.minimum(self.next_stall_s, self.next_drop_s)

    @property
    def trouble(self) -> NDArray[np.bool_]:
        return self.next_s <= HORIZON_S

    def only(self, rows: Integers) -> "Seconds":
        return Seconds(**{name: values[rows] for name, values in vars(self).items()})


def is_usable(session: Session) -> bool:
    """An ad comes between played time and wall time."""
    measured = session.first_frame_s is not None and session.rates and session.pings
    return bool(measured and session.mos is not None and not session.ad_count)


def drops_s(session: Session) -> list[float]:
    """When, in wall time, a smaller picture came on."""
    return [
        wall_s(session, now.start_s) for old, now in pairwise(session.segments) if now.height < old.height
    ]


def seconds_of(sessions: Sequence[Session]) -> Seconds:
    """Those in which the picture moved, and whose next HORIZON_S were all watched."""
    features, facts = [], []
    for number, session in enumerate(sessions):
        stalls, drops = [stall.time_s for stall in session.stalls], drops_s(session)
        start_s, first_s = session.first_frame_s or 0, first_request_s(session.rates) or 0
        last_s = min(floor(start_s + (session.watched_s or 0)) - HORIZON_S, len(session.rates))
        for time_s in range(max(ceil(start_s), first_s + 1), last_s + 1)[:_MOST_SECONDS]:
            if any(0 <= time_s - stall.time_s < stall.duration_s for stall in session.stalls):
                continue
            if has_pings(row := features_at(time_s, session.rates, session.pings)):
                ahead = [
                    min((at - time_s for at in each if at > time_s), default=inf) for each in (stalls, drops)
                ]
                features.append(row)
                facts.append(
                    (
                        number,
                        time_s,
                        time_s - start_s,
                        *ahead,
                        any(0 <= time_s - at < HORIZON_S for at in stalls + drops),
                    )
                )
    numbers, times, watched, to_stall, to_drop, troubled = np.reshape(facts, (-1, 6)).T
    table = np.reshape(features, (-1, len(NAMES)))
    return Seconds(table, numbers.astype(np.int64), times, watched, to_stall, to_drop, troubled > 0)


def beginnings_of(sessions: Sequence[Session]) -> tuple[Floats, Floats]:
    """The features of each session's first EARLY_S of media, and its final MOS."""
    found = [
        (row, session.mos)
        for session in sessions
        if (time_s := (first_request_s(session.rates) or 0) + EARLY_S) <= len(session.rates)
        and has_pings(row := features_at(time_s, session.rates, session.pings))
    ]
    return np.reshape([row for row, _ in found], (-1, len(NAMES))), np.array([mos for _, mos in found], float)
