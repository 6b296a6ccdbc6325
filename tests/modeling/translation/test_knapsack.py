from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling.translation.knapsack import equal_rates, maximise_mean, maximise_worst


def case(seed, viewers, options):
    """With ties, flat stretches and curves of any shape."""
    random = np.random.default_rng(seed)
    rates = np.sort(random.integers(1, 40, (viewers, options)), axis=1) * 1.0
    mos = np.sort(random.uniform(1, 5, (viewers, options)).round(random.integers(0, 3)), axis=1)
    return rates, mos, random.uniform(rates[:, 0].sum(), 1.1 * rates[:, -1].sum())


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 5))
def test_both_objectives_match_brute_force(seed, viewers, options):
    rates, mos, capacity = case(seed, viewers, options)
    each, ways = np.arange(viewers), np.array(list(product(range(options), repeat=viewers)))
    possible = mos[each, ways][rates[each, ways].sum(axis=1) <= capacity]
    (for_mean, gap), (for_worst, _) = (
        maximise_mean(rates, mos, capacity),
        maximise_worst(rates, mos, capacity),
    )
    assert max(rates[each, for_mean].sum(), rates[each, for_worst].sum()) <= capacity
    assert (mos[each, for_mean].mean(), gap) == (pytest.approx(possible.mean(axis=1).max()), 0)
    fairest = possible[possible.min(axis=1) == possible.min(axis=1).max()]
    assert mos[each, for_worst].min() == fairest.min()
    assert mos[each, for_worst].mean() == pytest.approx(fairest.mean(axis=1).max())


@pytest.mark.parametrize("seed", range(5))
def test_a_large_cell_is_within_its_stated_gap_of_dynamic_programming(seed):
    rates, mos, capacity = case(seed, 120, 8)
    best = np.zeros(int(capacity) + 1)
    for row in zip(rates.astype(int), mos, strict=True):
        best = np.max([np.r_[np.full(r, -np.inf), best[:-r] + m] for r, m in zip(*row, strict=True)], axis=0)
    chosen, gap = maximise_mean(rates, mos, capacity)
    assert rates[np.arange(120), chosen].sum() <= capacity
    assert best[-1] / 120 - mos[np.arange(120), chosen].mean() <= gap + 1e-9 < 0.005


def test_an_equal_split_passes_on_what_a_link_cannot_carry():
    assert equal_rates(np.array([900, 100, 500.0]), 900).tolist() == [400, 100, 400]
    assert equal_rates(np.array([900, 100.0]), 5000).tolist() == [900, 100]
