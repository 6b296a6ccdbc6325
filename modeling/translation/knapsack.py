"""Chooses one rate for each viewer within a total capacity, which is a multiple-choice knapsack problem.

The arrays `rates` and `mos` have a row for each viewer and a column for each of that viewer's options.
Both are non-decreasing along a row. A solution, `chosen`, holds the column that each viewer gets.
"""

import numpy as np

from modeling.arrays import Floats, Integers

# For up to this many viewers, the best mean is found exactly.
_MAX_EXACT_VIEWERS = 16
_PRICE_BISECTIONS = 90
# This allows for rounding errors in sums.
_EPSILON = 1e-9


def equal_rates(max_rates: Floats, capacity: float) -> Floats:
    """Splits the capacity equally. What a viewer's own link cannot carry goes to the others."""
    used_by_slower = np.r_[0, np.cumsum(np.sort(max_rates))[:-1]]
    viewers_left = np.arange(len(max_rates), 0, -1)
    equal_share = ((capacity - used_by_slower) / viewers_left).max()
    return max_rates.clip(max=float(equal_share))


def maximise_worst(
    rates: Floats, mos: Floats, capacity: float, sufficient_mos: float = np.inf
) -> tuple[Integers, float]:
    """Raises the lowest MOS as far as possible, up to `sufficient_mos`, and then maximises the mean.

    Returns:
        The chosen options, and how far their lowest MOS lies below the highest that all viewers could have.
    """
    viewers = np.arange(len(rates))
    common_mos = _highest_common_mos(rates, mos, capacity)
    first_allowed = _first_reaching(mos, min(common_mos, sufficient_mos))
    # Each option below a viewer's first allowed one is replaced by that one.
    allowed = np.maximum(np.arange(mos.shape[1]), first_allowed[:, None])
    allowed_rates = np.take_along_axis(rates, allowed, axis=1)
    allowed_mos = np.take_along_axis(mos, allowed, axis=1)
    chosen = allowed[viewers, maximise_mean(allowed_rates, allowed_mos, capacity)[0]]
    return chosen, float(common_mos - mos[viewers, chosen].min())


def maximise_mean(rates: Floats, mos: Floats, capacity: float) -> tuple[Integers, float]:
    """Maximises the mean MOS, by Lagrangian relaxation.

    A price is put on the rate, and each viewer takes the option with the highest MOS net of its cost. That
    settles most viewers. The core, those who are nearest to a tie between two options, is solved exactly.
    An option's regret is how far its net MOS lies below that of the viewer's best option.

    Returns:
        The chosen options, and how far at most their mean MOS lies below the best possible one.
    """
    viewers = np.arange(len(rates))
    price = _lowest_feasible_price(rates, mos, capacity)
    net_mos = mos - price * rates
    chosen = net_mos.argmax(axis=1)
    regret = net_mos.max(axis=1, keepdims=True) - net_mos
    max_total_mos = net_mos.max(axis=1).sum() + price * capacity  # no solution can exceed this
    _spend_leftover(rates, mos, chosen, capacity)

    has_chosen_rate = rates == rates[viewers, chosen, None]
    regret_of_switching = np.where(has_chosen_rate, np.inf, regret).min(axis=1)
    core = np.argsort(regret_of_switching, kind="stable")[:_MAX_EXACT_VIEWERS]
    core_capacity = capacity - rates[viewers, chosen].sum() + rates[core, chosen[core]].sum()
    max_regret = max_total_mos - mos[viewers, chosen].sum()
    chosen[core] = _solve_exactly(rates[core], mos[core], regret[core], core_capacity, max_regret)
    if len(core) == len(viewers):
        return chosen, 0.0
    return chosen, max(max_total_mos - mos[viewers, chosen].sum(), 0) / len(viewers)


def _fits(rates: Floats, chosen: Integers, capacity: float) -> bool:
    return bool(rates[np.arange(len(rates)), chosen].sum() <= capacity + _EPSILON)


def _first_reaching(mos: Floats, target: float) -> Integers:
    return np.asarray((mos >= target).argmax(axis=1))


def _highest_common_mos(rates: Floats, mos: Floats, capacity: float) -> float:
    """Finds, by binary search, the highest MOS that all viewers can have at once."""
    levels = np.unique(mos[mos <= mos[:, -1].min()])
    low, high = 0, len(levels) - 1
    while low < high:
        middle = (low + high + 1) // 2
        if _fits(rates, _first_reaching(mos, levels[middle]), capacity):
            low = middle
        else:
            high = middle - 1
    return float(levels[low])


def _lowest_feasible_price(rates: Floats, mos: Floats, capacity: float) -> float:
    """Finds, by bisection, the lowest price at which the viewers' own choices fit the capacity."""
    smallest_rate_step = max(np.diff(np.unique(rates)).min(initial=1), _EPSILON)
    low = 0.0
    high = 1.0 + np.ptp(mos) / smallest_rate_step  # at this price, every viewer takes their lowest rate
    for _ in range(_PRICE_BISECTIONS):
        middle = (low + high) / 2
        if _fits(rates, (mos - middle * rates).argmax(axis=1), capacity):
            high = middle
        else:
            low = middle
    return float(high)


def _spend_leftover(rates: Floats, mos: Floats, chosen: Integers, capacity: float) -> None:
    """Upgrades `chosen` in place, taking the most MOS per extra rate first, until no upgrade fits."""
    viewers = np.arange(len(rates))
    while True:
        leftover = capacity - rates[viewers, chosen].sum() + _EPSILON
        cost = rates - rates[viewers, chosen, None]
        gain = mos - mos[viewers, chosen, None]
        is_possible = (cost <= leftover) & (gain > 0)
        if not is_possible.any():
            return
        efficiency = np.where(is_possible, gain / np.maximum(cost, _EPSILON), 0)
        upgrades = efficiency.argmax(axis=1)
        best_efficiency = efficiency[viewers, upgrades]
        # Viewers who tie are upgraded together, as many of them as fit.
        tied = np.flatnonzero(best_efficiency >= best_efficiency.max() * (1 - _EPSILON))
        upgraded = tied[np.cumsum(cost[tied, upgrades[tied]]) <= leftover]
        chosen[upgraded] = upgrades[upgraded]


def _solve_exactly(
    rates: Floats, mos: Floats, regret: Floats, capacity: float, max_regret: float
) -> Integers:
    """Maximises the total MOS by dynamic programming, adding one viewer at a time.

    A state is a choice for the viewers so far, held as its total rate, MOS and regret. It is dropped if it
    exceeds the capacity, if a cheaper state has as high a MOS, or if its regret exceeds `max_regret`, beyond
    which it cannot beat the solution that is already known.
    """
    states = np.zeros((1, 3))
    back_pointers = []
    for options in np.stack([rates, mos, regret], axis=2):
        viable = np.flatnonzero(options[:, 2] <= max_regret + _EPSILON)
        candidates = (states[:, None] + options[viable]).reshape(-1, 3)
        total_rate, total_mos, total_regret = candidates.T
        is_viable = (total_rate <= capacity + 10 * _EPSILON) & (total_regret <= max_regret + _EPSILON)
        kept = np.flatnonzero(is_viable)
        kept = kept[np.lexsort((-total_mos[kept], total_rate[kept].round(6)))]  # the cheapest first
        best_cheaper_mos = np.r_[-np.inf, np.maximum.accumulate(total_mos[kept])[:-1]]
        kept = kept[total_mos[kept] > best_cheaper_mos + _EPSILON / 1000]
        back_pointers.append((kept // len(viable), viable[kept % len(viable)]))
        states = candidates[kept]

    state = len(states) - 1  # the last has the highest MOS
    chosen = []
    for previous_states, options_taken in reversed(back_pointers):
        chosen.append(options_taken[state])
        state = previous_states[state]
    return np.array(chosen[::-1])
