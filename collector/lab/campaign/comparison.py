"""Compares players and ladders on the links that they all played."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from math import inf
from statistics import fmean

from collector.lab.trial import LabTrial
from storage.query.intervals import Estimate, Sums, ratio
from storage.session import Session

METRICS = ("mos", "startup_delay_s", "stall_duration_s", "video_bitrate_kbps")
LEAST_PAIRS = 5

ByDraw = Mapping[int | None, Sequence[Session]]


@dataclass(frozen=True)
class Variant:
    name: str
    sessions: int
    failed: int
    means: dict[str, Estimate]


@dataclass(frozen=True)
class Difference:
    """`first` less `second`. `better` names the one with the higher MOS, where that is shown."""

    first: str
    second: str
    differences: dict[str, Estimate]
    better: str | None
    verdict: str


@dataclass(frozen=True)
class PairedComparison:
    variants: list[Variant]
    pairs: list[Difference]


def compare(trials: Sequence[LabTrial], found: Mapping[str, Session]) -> PairedComparison:
    """A draw counts once however often it was repeated: repeats say nothing of other links."""
    players, ladders = len({t.player for t in trials}) > 1, len({t.run.ladder for t in trials}) > 1
    groups: dict[str, dict[int | None, list[Session]]] = {}
    for trial in trials:
        name = " / ".join([trial.player] * players + [trial.run.ladder] * ladders)
        group = groups.setdefault(name, defaultdict(list))
        if session := found.get(str(trial.run.trial)):
            group[trial.run.draw].append(session)
    groups = dict(sorted(groups.items()))
    # Each over its own draws, the mean of one that fails on hard links would look the best.
    scored = [draws for group in groups.values() if (draws := set(_values(group, "mos")))]
    shared = set.intersection(*scored) if scored else set()
    variants = [
        Variant(
            name,
            sum(map(len, group.values())),
            sum(session.status == "failed" for session in chain(*group.values())),
            {metric: _mean_on(shared, group, metric) for metric in METRICS},
        )
        for name, group in groups.items()
    ]
    return PairedComparison(
        variants, [_difference(*one, *other) for one, other in combinations(groups.items(), 2)]
    )


def _difference(first: str, ours: ByDraw, second: str, theirs: ByDraw) -> Difference:
    ours, theirs = ({draw: group[draw] for draw in ours.keys() & theirs.keys()} for group in (ours, theirs))
    differences = {}
    for metric in METRICS:
        one, other = _values(ours, metric), _values(theirs, metric)
        differences[metric] = _mean([one[draw] - other[draw] for draw in one if draw in other])
    return Difference(
        first, second, differences, *_verdict(differences["mos"], {first: ours, second: theirs})
    )


def _verdict(mos: Estimate, pair: dict[str, ByDraw]) -> tuple[str | None, str]:
    played = {name: list(chain(*group.values())) for name, group in pair.items()}
    unscored = {name: sum(s.status != "ok" or s.mos is None for s in found) for name, found in played.items()}
    if len({session.mos_model for session in chain(*played.values()) if session.mos is not None}) > 1:
        return None, "unknown: several models gave the scores; `qoelab relabel` makes them alike"
    if mos.sessions < LEAST_PAIRS or mos.low is None or mos.high is None:
        lacking = (f"; {name} has no MOS in {n} of {len(played[name])}" for name, n in unscored.items() if n)
        return None, f"unknown: it takes {LEAST_PAIRS} scored pairs{''.join(lacking)}"
    if mos.low <= 0 <= mos.high:
        return None, "no difference in MOS is shown"
    winner, loser = list(pair)[:: 1 if mos.low > 0 else -1]
    if unscored[winner] > unscored[loser]:  # else giving up on hard links would pay
        return None, f"{winner} scores higher, but fails more often"
    return winner, f"{winner} is better"


def _values(group: ByDraw, metric: str) -> dict[int | None, float]:
    known = {
        draw: [value for s in sessions if s.status == "ok" and (value := getattr(s, metric)) is not None]
        for draw, sessions in group.items()
    }
    return {draw: fmean(values) for draw, values in known.items() if values}


def _mean_on(draws: set[int | None], group: ByDraw, metric: str) -> Estimate:
    values = [value for draw, value in _values(group, metric).items() if draw in draws]
    return _mean(values, *((1, 5) if metric == "mos" else (0, inf)))


def _mean(values: Sequence[float], least: float = -inf, most: float = inf) -> Estimate:
    count, total, squares = len(values), sum(values), sum(value * value for value in values)
    return ratio([Sums(count, total, count, squares, total, count)], least, most)
