"""Learns what is normal for each session: its MOS, and its chance of failing or of scoring far below that.

The history holds the incidents too, so every estimate leans on the better part of the time.
"""

from typing import NamedTuple

import numpy as np

from storage.query.grouping import is_by_tag
from storage.query.incidents.history import Array, History

# A session is hit if it falls this far below its normal MOS.
MILD_DROP, DEEP_DROP = 0.45, 1.0
# The normal MOS is anchored at this quantile, which stays put while incidents fill less of the time.
_ANCHOR_QUANTILE = 0.75
_MOS_STEP = 0.04
_MOS_BINS = 201
# The groupings that have a normal of their own, each with the sessions that a group needs for that.
_LEVELS = ((("target",), 1), (("probe",), 1), (("media_host",), 8), (("target", "probe"), 8))
# A daily rhythm can be told from an incident only after some days, and with enough sessions in each hour.
_MIN_RHYTHM_DAYS = 4
_MIN_SESSIONS_PER_HOUR = 20
# Failing more often than this is nobody's normal.
_MAX_FAILURE_CHANCE = 0.25
_MIN_CHANCE, _FIRST_CHANCE, _MAX_CHANCE = 0.005, 0.02, 0.99
_TIME_SLICES = 12
# A group's rate is drawn towards the rate expected of it, which weighs as much as this many hits.
_PRIOR_HITS = 20

_Levels = list[tuple[Array, int]]


class Symptom(NamedTuple):
    """One way to be hit: which sessions are, and for each of those the chance of that in normal times.

    `shares` are the shares of a group's sessions, beyond the normal ones, that the search tries as incidents.
    """

    is_hit: Array
    chance: Array
    shares: tuple[float, ...]


def symptoms_of(history: History) -> list[Symptom]:
    """Returns three symptoms: failing; that or a deep drop of the MOS; and those or a mild drop."""
    hours = history.time_s // 3600 % 24
    levels = _levels(history)
    drop = _mos_drop(history, levels, hours)
    deep = history.failed | history.stalled_unscored | (drop > DEEP_DROP)
    mild = deep | (drop > MILD_DROP)
    elapsed_s = history.time_s - history.time_s[0]
    cells = history.series * _TIME_SLICES + elapsed_s * _TIME_SLICES // (elapsed_s[-1] + 1)
    sizes = np.bincount(cells, minlength=history.series_count * _TIME_SLICES).reshape(-1, _TIME_SLICES)
    hour_cells = elapsed_s // 86_400 * 24 + hours
    symptoms = []
    for is_hit, highest, shares in (
        (history.failed, _MAX_FAILURE_CHANCE, (0.3, 0.85)),
        (deep, _MAX_CHANCE, (0.3, 0.85)),
        (mild, _MAX_CHANCE, (0.75,)),
    ):
        chance = _normal_chances(levels, sizes, cells[is_hit]).astype(np.float32)[history.series]
        if _shows_rhythm(history):
            chance *= _hourly_factors(hour_cells, is_hit, chance)[hours]
        symptoms.append(Symptom(is_hit, chance.clip(_MIN_CHANCE, highest), shares))
    return symptoms


def _shows_rhythm(history: History) -> bool:
    return bool(history.time_s[-1] - history.time_s[0] >= _MIN_RHYTHM_DAYS * 86_400)


def _levels(history: History) -> _Levels:
    """Returns each series' group, counted from 1 with 0 for none, for each of `_LEVELS` that applies."""
    levels = []
    for groupings, min_sessions in _LEVELS:
        if not set(groupings) <= history.dimensions.keys():
            continue
        groups = history.groups(groupings) + 1
        if groupings == ("media_host",):
            # A host that stands in for a while, as in a failover, is held to the normal of its targets.
            groups[~_is_lasting(history, groups)[groups]] = 0
        levels.append((groups, min_sessions))
    return levels


def _is_lasting(history: History, groups: Array) -> Array:
    """Returns, for each group, whether its sessions span at least half of the history."""
    first_s, last_s = (np.full(groups.max() + 1, time_s) for time_s in history.time_s[[-1, 0]])
    session_groups = groups[history.series]
    np.minimum.at(first_s, session_groups, history.time_s)
    np.maximum.at(last_s, session_groups, history.time_s)
    is_lasting: Array = last_s - first_s >= (history.time_s[-1] - history.time_s[0]) / 2
    return is_lasting


def _mos_drop(history: History, levels: _Levels, hours: Array) -> Array:
    """Returns how far each session's MOS is below its normal. It is 0 for one without a score."""
    scored = np.flatnonzero(~np.isnan(history.mos))
    drop = np.zeros(len(history.mos), np.float32)
    if not len(scored):
        return drop
    series, hours = history.series[scored], hours[scored]
    # The residuals are whole numbers of steps, so that a quantile is a look-up in a histogram.
    residuals = np.rint((history.mos[scored] - 3) / _MOS_STEP).astype(np.int32)
    residuals -= _anchors(np.ones_like(series), residuals, 1)[1]
    for groups, min_sessions in levels:
        cells = groups[series]
        anchors = _anchors(cells, residuals, min_sessions)
        anchors[0] = 0
        residuals -= anchors[cells]
    if _shows_rhythm(history):
        tags = [(name,) for name in history.dimensions if is_by_tag(name)]
        others = [(name,) for name in ("target", "probe") if name in history.dimensions]
        for groupings in [(), *tags, *others]:
            cells = (history.groups(groupings) + 1)[series] * 24 + hours
            residuals -= _anchors(cells, residuals, _MIN_SESSIONS_PER_HOUR)[cells]
    centre = np.median(residuals[residuals >= min(-MILD_DROP / _MOS_STEP, residuals.max())])
    drop[scored] = (centre - residuals) * _MOS_STEP
    return drop


def _anchors(cells: Array, residuals: Array, min_sessions: int) -> Array:
    """Returns the anchoring quantile of the residuals in each cell, or 0 for a cell with too few."""
    middle = _MOS_BINS // 2
    bins = cells * _MOS_BINS + (residuals.clip(-middle, middle) + middle)
    counts = np.bincount(bins, minlength=(cells.max() + 1) * _MOS_BINS).reshape(-1, _MOS_BINS).cumsum(axis=1)
    sizes = counts[:, -1]
    anchors = (counts > _ANCHOR_QUANTILE * sizes[:, None]).argmax(axis=1) - middle
    return np.where(sizes >= min_sessions, anchors, 0).astype(np.int32)


def _normal_chances(levels: _Levels, sizes: Array, hit_cells: Array) -> Array:
    """Returns each series' chance of being hit, as the product of a factor for each of its groups.

    `sizes` counts the sessions by series and slice of time, and `hit_cells` are the hits' places in it.
    """
    hits = np.bincount(hit_cells, minlength=sizes.size).reshape(sizes.shape)
    chances = np.full(len(sizes), _FIRST_CHANCE)
    # The factor of all series together comes last, or one failing target would raise the chance of all.
    for groups, _ in [*levels, (np.ones(len(sizes), int), 0)]:
        observed, expected = np.zeros((2, groups.max() + 1, _TIME_SLICES))
        np.add.at(observed, groups, hits)
        np.add.at(expected, groups, sizes * chances[:, None])
        factors = _factors(observed, expected)
        factors[0] = 1
        chances = np.minimum(chances * factors[groups], _MAX_CHANCE)
    return chances


def _hourly_factors(hour_cells: Array, is_hit: Array, chance: Array) -> Array:
    """Returns how much likelier a hit is in each hour of the day. A cell is a day times 24 plus an hour."""
    size = (hour_cells[-1] // 24 + 1) * 24
    observed = np.bincount(hour_cells[is_hit], minlength=size).reshape(-1, 24)
    expected = np.bincount(hour_cells, chance, minlength=size).reshape(-1, 24)
    return _factors(observed.T, expected.T).astype(np.float32)


def _factors(observed: Array, expected: Array) -> Array:
    """Returns, for each row, the ratio of observed to expected hits over its calm slices of time."""
    ratios = np.sort(np.where(expected > 0, observed / np.maximum(expected, 1e-9), np.inf), axis=1)
    lower_third = np.maximum((expected > 0).sum(axis=1) - 1, 0) // 3
    calm_ratio = np.nan_to_num(ratios[np.arange(len(ratios)), lower_third], posinf=1)
    usual = np.maximum(calm_ratio, 1)[:, None] * expected
    is_calm = observed <= 1.5 * usual + 3 * np.sqrt(usual) + 1
    hits, due = (observed * is_calm).sum(axis=1), (expected * is_calm).sum(axis=1)
    # A rate that is surely high is believed, however little was expected.
    at_least = (hits - np.sqrt(hits) - 2) / np.maximum(due, 1e-9)
    factors: Array = np.maximum((hits + _PRIOR_HITS) / (due + _PRIOR_HITS), at_least)
    return factors
