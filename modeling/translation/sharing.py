"""Chooses one rate for each viewer, within a capacity: a multiple-choice knapsack.

Both arrays have a row for each viewer, along which neither the rate nor the MOS falls.
"""

import numpy as np

from modeling.arrays import Floats, Integers

# Up to this many viewers, the best mean is found exactly.
EXACT_UP_TO = 16
_TINY = 1e-9


def equal_rates(most: Floats, capacity: float) -> Floats:
    """What a viewer's own link cannot carry goes to the others."""
    ordered = np.sort(most)
    shares = (capacity - np.r_[0, np.cumsum(ordered)[:-1]]) / np.arange(len(most), 0, -1)
    return most.clip(max=float(shares.max()))


def best_worst(rates: Floats, mos: Floats, capacity: float, enough: float = np.inf) -> tuple[Integers, float]:
    """The highest MOS that all can have, up to `enough`, and then the best mean. Also what that forgoes."""
    each = np.arange(len(rates))
    levels = np.unique(mos[mos <= mos[:, -1].min()])
    low, high = 0, len(levels) - 1
    while low < high:
        middle = (low + high + 1) // 2
        fits = rates[each, (mos >= levels[middle]).argmax(axis=1)].sum() <= capacity + _TINY
        low, high = (middle, high) if fits else (low, middle - 1)
    allowed = np.maximum(np.arange(mos.shape[1]), (mos >= min(levels[low], enough)).argmax(axis=1)[:, None])
    chosen, _ = best_mean(
        np.take_along_axis(rates, allowed, 1), np.take_along_axis(mos, allowed, 1), capacity
    )
    chosen = allowed[each, chosen]
    return chosen, float(levels[low] - mos[each, chosen].min())


def best_mean(rates: Floats, mos: Floats, capacity: float) -> tuple[Integers, float]:
    """The choices, and how far their mean can lie below the best one.

    A price on the rate settles most viewers. Those for whom it is nearest to a tie are then solved exactly.
    """
    each = np.arange(len(rates))
    cheap, price = 0.0, 1.0 + np.ptp(mos) / max(np.diff(np.unique(rates)).min(initial=1), _TINY)
    for _ in range(90):
        middle = (cheap + price) / 2
        fits = rates[each, (mos - middle * rates).argmax(axis=1)].sum() <= capacity + _TINY
        cheap, price = (cheap, middle) if fits else (middle, price)
    worth = mos - price * rates
    chosen, regret = worth.argmax(axis=1), worth.max(axis=1, keepdims=True) - worth
    bound = worth.max(axis=1).sum() + price * capacity
    _spend_the_rest(rates, mos, chosen, capacity)
    slack = bound - mos[each, chosen].sum()
    nearest_tie = np.where(rates == rates[each, chosen, None], np.inf, regret).min(axis=1)
    core = np.argsort(nearest_tie, kind="stable")[:EXACT_UP_TO]
    room = capacity - rates[each, chosen].sum() + rates[core, chosen[core]].sum()
    chosen[core] = _exactly(rates[core], mos[core], regret[core], room, slack)
    return chosen, 0.0 if len(core) == len(each) else max(bound - mos[each, chosen].sum(), 0) / len(each)


def _spend_the_rest(rates: Floats, mos: Floats, chosen: Integers, capacity: float) -> None:
    """The step with the most gain for its rate that still fits, again and again."""
    each = np.arange(len(rates))
    while True:
        cost, gain = rates - rates[each, chosen, None], mos - mos[each, chosen, None]
        fits = (cost <= capacity - rates[each, chosen].sum() + _TINY) & (gain > 0)
        if not fits.any():
            return
        yields = np.where(fits, gain / np.maximum(cost, _TINY), 0)
        steps = yields.argmax(axis=1)
        best = yields[each, steps]
        # Viewers who are alike take their step together.
        order = np.flatnonzero(best >= best.max() * (1 - _TINY))
        order = order[np.cumsum(cost[order, steps[order]]) <= capacity - rates[each, chosen].sum() + _TINY]
        chosen[order] = steps[order]


def _exactly(rates: Floats, mos: Floats, regret: Floats, room: float, slack: float) -> Integers:
    """Keeps each partial choice that no cheaper one beats. One whose regrets pass `slack` cannot be best."""
    totals, history = np.zeros((1, 3)), []
    for options in np.stack([rates, mos, regret], axis=2):
        [open_] = np.nonzero(options[:, 2] <= slack + _TINY)
        sums = (totals[:, None] + options[open_]).reshape(-1, 3)
        [kept] = np.nonzero((sums[:, 0] <= room + 10 * _TINY) & (sums[:, 2] <= slack + _TINY))
        kept = kept[np.lexsort((-sums[kept, 1], sums[kept, 0].round(6)))]
        kept = kept[sums[kept, 1] > np.r_[-np.inf, np.maximum.accumulate(sums[kept, 1])[:-1]] + _TINY / 1000]
        history.append((kept // len(open_), open_[kept % len(open_)]))
        totals = sums[kept]
    state, chosen = len(totals) - 1, []
    for before, option in reversed(history):
        chosen.append(option[state])
        state = before[state]
    return np.array(chosen[::-1])
