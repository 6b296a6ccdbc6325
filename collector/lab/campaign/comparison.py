"""Compares players and ladders on the links that they all played."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf
from statistics import fmean

from collector.lab.trial import Trial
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
class Comparison:
    variants: list[Variant]
    pairs: list[Difference]


def compare(trials: Sequence[Trial], found: Mapping[str, Session]) -> Comparison:
    """A draw counts once however often it was repeated: repeats say nothing of other links."""
    players, ladders = len({t.player for t in trials}) > 1, len({t.run.ladder for t in trials}) > 1
    groups: dict[str, dict[int | None, list[Session]]] = {}
    for trial in trials:
        name = " / ".join([trial.player] * players + [trial.run.ladder] * ladders)
        group = groups.setdefault(name, defaultdict(list))
        if session := found.get(str(trial.run.trial)):
            group[trial.run.draw].append(session)
    shared = set.intersection(*(set(group) for group in groups.values()))
    groups = {name: {draw: groups[name][draw] for draw in shared} for name in sorted(groups)}
    variants = [
        Variant(
            name,
            sum(map(len, group.values())),
            _failed(group),
            {metric: _mean(list(_values(group, metric).values()), least=0) for metric in METRICS},
        )
        for name, group in groups.items()
    ]
    return Comparison(variants, [_difference(*one, *other) for one, other in combinations(groups.items(), 2)])


def _difference(first: str, ours: ByDraw, second: str, theirs: ByDraw) -> Difference:
    differences = {}
    for metric in METRICS:
        one, other = _values(ours, metric), _values(theirs, metric)
        differences[metric] = _mean([one[draw] - other[draw] for draw in one if draw in other], least=-inf)
    mos = differences["mos"]
    if mos.sessions < LEAST_PAIRS or mos.low is None or mos.high is None:
        return Difference(first, second, differences, None, f"unknown: it takes {LEAST_PAIRS} scored pairs")
    if mos.low <= 0 <= mos.high:
        return Difference(first, second, differences, None, "no difference in MOS is shown")
    (winner, won), (_, lost) = ((first, ours), (second, theirs))[:: 1 if mos.low > 0 else -1]
    if _failed(won) > _failed(lost):  # a failure has no MOS, so giving up on hard links would pay
        return Difference(first, second, differences, None, f"{winner} scores higher, but fails more often")
    return Difference(first, second, differences, winner, f"{winner} is better")


def _values(group: ByDraw, metric: str) -> dict[int | None, float]:
    known = {
        draw: [value for s in sessions if s.status == "ok" and (value := getattr(s, metric)) is not None]
        for draw, sessions in group.items()
    }
    return {draw: fmean(values) for draw, values in known.items() if values}


def _failed(group: ByDraw) -> int:
    return sum(session.status == "failed" for sessions in group.values() for session in sessions)


def _mean(values: Sequence[float], least: float) -> Estimate:
    count, total, squares = len(values), sum(values), sum(value * value for value in values)
    return ratio([Sums(count, total, count, squares, total, count)], least)
