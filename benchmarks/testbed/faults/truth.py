"""Establishes what really happened in one cell, from the server's log and the pixels."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from statistics import mode

from benchmarks.testbed.faults.origin import FaultyOrigin
from benchmarks.testbed.faults.players import INLINE_SCALE
from benchmarks.testbed.ground_truth import MIN_SIGHTINGS, Film, Sighting, find_freezes, motion_start

# The shortest time between two frames that is noted as a standstill.
_MIN_GAP_S = 0.1
# A picture that moves again this soon after the end may have done so just before the collector's end.
_END_MARGIN_S = 0.1
# A control that covers part of the barcode makes the frame numbers step back again and again.
_MAX_STEPS_BACK = 4


@dataclass(frozen=True)
class Standstill:
    """Records a time during which no new frame appeared, whatever the cause."""

    start_s: float
    duration_s: float
    open_at_end: bool = False


@dataclass(frozen=True)
class Truth:
    """Holds the facts of one cell. Times are seconds since `opened_at`, when the page was requested.

    Attributes:
        watch_s: For how long the collector was told to watch, from the start of motion.
        fault_s: When the server first applied the fault, or None if it never did.
        motion_start_s: When the picture began to move, or None if it never did.
        standstills: Those within the watched time, including ones too short to be stalls.
        picture_scale: The share of the display's width that most frames covered; 1 is full screen.
        filmed_until_s: When the browser closed.
        film_lag_s: The longest delay in receiving a screenshot. The browser takes none while it waits
            for the camera, so a standstill of about this length may be the camera's own.
    """

    opened_at: datetime
    watch_s: float
    fault_s: float | None
    motion_start_s: float | None
    standstills: tuple[Standstill, ...]
    picture_scale: float | None
    filmed_until_s: float
    film_lag_s: float


def establish_truth(origin: FaultyOrigin, film: Film, watch_s: float) -> Truth:
    """Reads the truth from a finished cell's server log and film."""
    if not origin.site.hits or film.ended is None:
        raise RuntimeError("the browser never opened the page, or was not filmed")
    zero = origin.site.hits[0].time
    sightings = film.sightings(scales=(1.0, INLINE_SCALE))
    steps_back = sum(following.frame < this.frame for this, following in pairwise(sightings))
    if steps_back > _MAX_STEPS_BACK:
        raise RuntimeError("the barcode was misread; something may cover it")
    start = motion_start(sightings) if len(sightings) >= MIN_SIGHTINGS else None
    end = film.ended if start is None else min(start + watch_s, film.ended)
    return Truth(
        opened_at=datetime.fromtimestamp(zero, UTC),
        watch_s=watch_s,
        fault_s=round(origin.fault_times[0] - zero, 3) if origin.fault_times else None,
        motion_start_s=None if start is None else round(start - zero, 3),
        standstills=() if start is None else find_standstills(sightings, zero, end),
        picture_scale=None if start is None else mode(sighting.scale for sighting in sightings),
        filmed_until_s=round(film.ended - zero, 3),
        film_lag_s=round(film.max_lag_s(start or zero, end), 3),
    )


def find_standstills(sightings: list[Sighting], zero: float, end: float) -> tuple[Standstill, ...]:
    """Finds the standstills up to the time `end`, with their starts counted from the time `zero`."""
    watched = [sighting for sighting in sightings if sighting.time < end]
    freezes = find_freezes([*watched, watched[-1]._replace(time=end)], _MIN_GAP_S)
    moves_at_end = any(-_MIN_GAP_S <= sighting.time - end <= _END_MARGIN_S for sighting in sightings)
    return tuple(
        Standstill(
            round(freeze.time - zero, 3),
            round(freeze.duration_s, 3),
            open_at_end=freeze is freezes[-1] and not moves_at_end,
        )
        for freeze in freezes
    )
