"""Searches every group of sessions for the stretches of time with too many hits to be chance.

In an incident, a share `a` of the sessions is hit, beyond those that normally are. Against normal times, a
hit that had the chance p is then evidence of log(1 - a + a / p), and any other session of log(1 - a). A
stretch's score is the sum of these, and the best stretches are found as in Page's CUSUM.

One event shows in many groups. The stretch with the best score explains it best, so it takes its sessions,
and the others are scored again without them.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from math import log

import numpy as np

from storage.query.grouping import is_by_tag
from storage.query.incidents.history import Array, History
from storage.query.incidents.normal import Symptom, symptoms_of

# A stretch must score the logarithm of the sessions in a week plus this, which keeps false incidents about
# equally rare in fleets of any size.
_SCORE_MARGIN = 2.0
_MIN_SCORE = 9.0
# A few hits within moments are more often chance than an event, so a brief stretch must score more.
_BRIEF_S, _BRIEF_MARGIN = 600, 6.0
_MIN_HITS = 3
_WEEK_S = 7 * 86_400
_SHARES = np.array([0.15, 0.3, 0.5, 0.7, 0.85, 0.97])
# The evidence that is needed to say that only some of a group's targets, probes or hosts were hit.
_NARROWING_SCORE = 10.0
# Two stretches that overlap by this share of each, and differ in one thing, are one event.
_SAME_TIME_SHARE = 0.7


@dataclass
class Stretch:
    """The sessions of one event, as positions in the history.

    Attributes:
        common: For each grouping that sets them apart, the codes of their names.
        rows: All the group's sessions from the first hit to the last.
        hits: Those that were hit.
    """

    common: dict[str, set[int]]
    rows: Array
    hits: Array


@dataclass(order=True)
class _Candidate:
    """A group's sessions that may hold an incident. The best comes first in a heap."""

    priority: float
    groupings: tuple[str, ...] = field(compare=False)
    # The logarithm of the number of such groups: among many, one more easily fits by chance.
    penalty: float = field(compare=False)
    symptom: Symptom = field(compare=False)
    share: float = field(compare=False)
    rows: Array = field(compare=False)
    is_trimmed: bool = field(compare=False, default=False)


def find_stretches(history: History) -> list[Stretch]:
    """Returns a stretch for each event."""
    weeks = max((history.time_s[-1] - history.time_s[0]) / _WEEK_S, 1)
    min_score = max(log(len(history.time_s) / weeks) + _SCORE_MARGIN, _MIN_SCORE)
    heap = list(_candidates(history, symptoms_of(history), min_score))
    heapq.heapify(heap)
    is_taken = np.zeros(len(history.time_s), bool)
    stretches = []
    while heap:
        best = heapq.heappop(heap)
        rows = best.rows[~is_taken[best.rows]]
        if best.is_trimmed and len(rows) == len(best.rows):
            stretches.append(_narrowed(history, best))
            is_taken[stretches[-1].rows] = True
        elif np.count_nonzero(best.symptom.is_hit[rows]) >= _MIN_HITS:
            for part in _best_parts(rows, best.symptom, best.share, min_score):
                score = _evidence(part, best.symptom, _SHARES[:, None]).sum(axis=1).max()
                is_brief = history.time_s[part[-1]] - history.time_s[part[0]] < _BRIEF_S
                if is_brief and score < min_score + _BRIEF_MARGIN:
                    continue
                details = (best.groupings, best.penalty, best.symptom, best.share)
                heapq.heappush(heap, _Candidate(best.penalty - score, *details, part, is_trimmed=True))
    return _joined(history, stretches)


def _candidates(history: History, symptoms: list[Symptom], min_score: float) -> Iterator[_Candidate]:
    """Yields, for every grouping, the runs of sessions in which the score reaches `min_score`."""
    is_hit_at_all = symptoms[-1].is_hit
    for groupings in _groupings(history):
        series_groups = history.groups(groupings) + 1  # 0 is for the series without a group.
        group_count = int(series_groups.max())
        # NumPy sorts 16-bit numbers in linear time.
        groups = series_groups.astype(np.min_scalar_type(group_count))[history.series]
        order = np.argsort(groups, kind="stable")
        any_places = np.flatnonzero(is_hit_at_all[order])
        any_rows = order[any_places]
        # Of two groupings that fit alike, the simpler one wins.
        penalty = log(max(group_count, 1)) + len(groupings) / 2
        for symptom in symptoms:
            counts = symptom.is_hit[any_rows] & (groups[any_rows] > 0)
            places, rows = any_places[counts], any_rows[counts]
            for share in symptom.shares if len(rows) else ():
                for score, first, last in _runs(places, groups[rows], symptom.chance[rows], share, min_score):
                    yield _Candidate(
                        penalty - score, groupings, penalty, symptom, share, order[first : last + 1]
                    )


def _groupings(history: History) -> list[tuple[str, ...]]:
    names = list(history.dimensions)
    # A probe's tags add nothing to its name.
    pairs = [pair for pair in combinations(names, 2) if not (pair[0] == "probe" and is_by_tag(pair[1]))]
    return [(), *((name,) for name in names), *pairs]


def _runs(
    places: Array, groups: Array, chances: Array, share: float, min_score: float
) -> Iterator[tuple[float, int, int]]:
    """Yields the peak, first place and last place of each run in which the CUSUM stays above 0.

    The arrays describe only the hits. `places` are their positions among all sessions, sorted by group.
    """
    gains = np.log(1 - share + share / chances).astype(float)
    steps = gains + (np.diff(places, prepend=places[0] - 1) - 1) * log(1 - share)
    steps[1:][groups[1:] != groups[:-1]] = (
        -gains.sum() - 1
    )  # No run survives this, so each group starts anew.
    after = np.cumsum(steps)
    before = after - gains
    lowest = np.minimum.accumulate(before)
    firsts = np.flatnonzero(before == lowest)
    lasts = np.append(firsts[1:], len(places)) - 1
    peaks = np.maximum.reduceat(after - lowest, firsts)
    found = peaks >= min_score
    return zip(
        peaks[found].tolist(), places[firsts[found]].tolist(), places[lasts[found]].tolist(), strict=True
    )


def _evidence(rows: Array, symptom: Symptom, share: float | Array) -> Array:
    evidence: Array = np.log(1 - share + share * (symptom.is_hit[rows] / symptom.chance[rows]))
    return evidence


def _best_parts(rows: Array, symptom: Symptom, share: float, min_score: float) -> Iterator[Array]:
    """Yields the parts of a run that reach `min_score`, and hold no recovery that is as sure as that."""
    totals = np.append(0, np.cumsum(_evidence(rows, symptom, share)))
    pending = [(0, len(rows))]
    while pending:
        low, high = pending.pop()
        score, start, end = _largest_rise(totals[low : high + 1])
        if score < min_score:
            continue
        start, end = low + start, low + end
        fall, fall_start, fall_end = _largest_rise(-totals[start : end + 1])
        if fall >= min_score:
            pending += [(low, start + fall_start), (start + fall_end, high)]
            continue
        pending += [(low, start), (end, high)]
        if np.count_nonzero(symptom.is_hit[rows[start:end]]) >= _MIN_HITS:
            yield rows[start:end]


def _largest_rise(totals: Array) -> tuple[float, int, int]:
    rises = totals - np.minimum.accumulate(totals)
    end = int(rises.argmax())
    return float(rises[end]), int(totals[: end + 1].argmin()), end


def _narrowed(history: History, candidate: _Candidate) -> Stretch:
    """Returns the candidate's stretch, less the targets, probes, hosts or tags that were clearly spared."""
    rows, symptom = candidate.rows, candidate.symptom
    groupings = list(candidate.groupings)

    def codes(name: str) -> Array:
        found: Array = history.dimensions[name].codes[history.series[rows]]
        return found

    while True:
        evidence = _evidence(rows, symptom, _SHARES[:, None])
        free = [name for name in history.dimensions if name not in groupings and codes(name).min() >= 0]
        splits = {name: _split(codes(name), evidence) for name in free}
        name = max(splits, key=lambda name: splits[name][0], default=None)
        if name is None or splits[name][0] < _NARROWING_SCORE:
            break
        groupings.append(name)
        rows = rows[splits[name][1]]
    if not groupings:
        # If only one target or probe was measured at that time, nothing is known of the others.
        groupings = [name for name in history.dimensions if 0 <= codes(name).min() == codes(name).max()]
    hits = rows[symptom.is_hit[rows]]
    rows = rows[(rows >= hits[0]) & (rows <= hits[-1])]
    return Stretch({name: set(codes(name).tolist()) for name in groupings}, rows, hits)


def _split(codes: Array, evidence: Array) -> tuple[float, Array]:
    """Returns the evidence that only some of the codes were hit, and which sessions have those codes.

    `evidence` has a row for each of `_SHARES`.
    """
    present = np.bincount(codes) > 0
    best_score, is_kept = -np.inf, present
    for sums in (np.bincount(codes, row) for row in evidence):
        hit_share = float(np.mean(sums[present] > 0))
        if 0 < hit_share < 1:
            score = np.logaddexp(log(hit_share) + sums[present], log(1 - hit_share)).sum()
            if score > best_score:
                best_score, is_kept = score, sums > 0
    return float(best_score - evidence.sum(axis=1).max()), is_kept[codes]


def _joined(history: History, stretches: list[Stretch]) -> list[Stretch]:
    """Joins the stretches that belong to one event."""
    joined: list[Stretch] = []
    for stretch in sorted(stretches, key=lambda stretch: stretch.rows[0]):
        earlier = next((each for each in reversed(joined) if _is_same_event(history, each, stretch)), None)
        if earlier is None:
            joined.append(stretch)
            continue
        earlier.common = {name: codes | stretch.common[name] for name, codes in earlier.common.items()}
        earlier.rows = np.union1d(earlier.rows, stretch.rows)
        earlier.hits = np.union1d(earlier.hits, stretch.hits)
    return joined


def _is_same_event(history: History, earlier: Stretch, later: Stretch) -> bool:
    """They are if one group relapses after a short pause, or if its siblings suffer alike with it."""
    if earlier.common.keys() != later.common.keys():
        return False
    (start, end), (later_start, later_end) = (history.time_s[each.rows[[0, -1]]] for each in (earlier, later))
    lengths = (end - start, later_end - later_start)
    differences = sum(codes != later.common[name] for name, codes in earlier.common.items())
    if not differences:
        return bool(later_start - end <= min(lengths) / 2)
    failed_shares = [history.failed[each.hits].mean() for each in (earlier, later)]
    overlap = min(end, later_end) - later_start
    is_alike = abs(failed_shares[0] - failed_shares[1]) < 0.5
    return bool(differences == 1 and is_alike and overlap >= _SAME_TIME_SHARE * max(lengths))
