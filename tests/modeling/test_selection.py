import numpy as np
import pandas as pd
import pytest
from feature_engine.selection import MRMR as PublicMRMR  # noqa: N811
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from modeling.selection import MRMR, mutual_information


def planted(seed, rows=1500):
    random = np.random.default_rng(seed)
    a, b, c, noise, more = random.normal(size=(5, rows))
    columns = {
        "constant": 1.0,
        "noise": noise,
        "a": a,
        "a_again": a + random.normal(0, 0.05, rows),
        "b": b,
        "c": c,
    }
    return pd.DataFrame(columns | {"more_noise": more}), np.digitize(
        1.3 * a + 1.1 * b + c, [-2, -0.7, 0.7, 2]
    )


def kinds(names):
    return sorted(name.removesuffix("_again") for name in names)


@pytest.mark.parametrize("seed", range(3))
def test_it_picks_the_relevant_columns_once_each(seed):
    table, classes = planted(seed)
    assert kinds(MRMR(3).fit(table, classes).get_feature_names_out()) == ["a", "b", "c"]


@pytest.mark.filterwarnings("ignore")
def test_it_agrees_with_a_public_implementation():
    # That one divides by the redundancy as it is, so the columns share a common part, as real ones do.
    table, classes = planted(0)
    common = np.random.default_rng(9).normal(size=len(table))
    table = table.add(common, axis=0).assign(constant=1.0).drop(columns=["noise", "more_noise"])
    public = PublicMRMR(method="MIQ", max_features=3, regression=False, random_state=0)
    theirs = public.fit(table.drop(columns="constant"), classes).get_feature_names_out()
    assert kinds(MRMR(3).fit(table, classes).get_feature_names_out()) == kinds(theirs) == ["a", "b", "c"]


def test_a_constant_is_never_picked_and_the_seed_fixes_the_order():
    table, classes = planted(0, rows=200)
    first, second = (MRMR(9, random_state=5).fit(table, classes).ranking_ for _ in range(2))
    assert (first, sorted(first)) == (second, [1, 2, 3, 4, 5, 6])


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=40))
def test_mutual_information_is_scikit_learns(rows):
    codes = np.array(rows)
    wanted = [mutual_info_score(codes[:, n], codes[:, 2]) for n in (0, 1)]
    assert mutual_information(codes[:, :2], codes[:, 2]) == pytest.approx(wanted, abs=1e-9)
